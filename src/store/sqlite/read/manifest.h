#pragma once

// A store's manifest lists its parts. It is a partition without samples, so it also has the tables
// for the types and the late names.

#include <mutex>
#include <optional>
#include <string>

#include "store/sqlite/read/snapshot.h"

namespace pilotlight::store {

inline std::string ManifestPath(const std::string& directory) { return directory + "/manifest.db"; }
inline constexpr std::string_view kDamagedSuffix = ".damaged";

// "00000042.rollup", and back.
std::string PartName(const Part& part);
std::optional<Part> ParsePartName(std::string_view name);

// Lays out a manifest in an empty file.
Result<Partition> CreateManifest(const std::string& path);
// The snapshot lacks what only the heads can tell, and `names`.
Result<Snapshot> ReadManifest(Partition& manifest, const std::string& directory);

// Adds the entry, or replaces the one with its id.
Result<> PutPart(Partition& manifest, const Part& part);
Result<> RemovePart(Partition& manifest, const Part& part);

// The names are stored.
namespace setting {
inline constexpr std::string_view kHorizon = "horizon";
inline constexpr std::string_view kSampleHorizon = "sample_horizon";
inline constexpr std::string_view kRetention = "retention";
inline constexpr std::string_view kRawRetention = "raw_retention";
inline constexpr std::string_view kMaxDisk = "max_disk";
inline constexpr std::string_view kLastId = "last_id";
}  // namespace setting
Result<std::int64_t> GetSetting(Partition& manifest, std::string_view name, std::int64_t otherwise);
Result<> PutSetting(Partition& manifest, std::string_view name, std::int64_t value);

// Snapshots of a store directory. A part that turns out damaged is left out of later ones.
class StoreParts final : public PartSet {
 public:
  explicit StoreParts(std::string directory) : directory_(std::move(directory)) {}

  Result<Snapshot> Look() override;
  bool Recover(const Part& part, const Error& error) override;

  bool IsDamaged(const Part& part);

 private:
  Result<Snapshot> ReadList();

  std::string directory_;
  std::mutex mutex_;
  std::set<std::int64_t> damaged_;
};

}  // namespace pilotlight::store
