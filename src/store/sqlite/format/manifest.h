#pragma once

// A store's manifest lists its parts. Its file is a partition without samples, so it also has the
// tables for the types and the late names.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "store/sqlite/format/partition.h"

namespace pilotlight::store {

// One file of a store. The numbers of both enums are stored.
struct Part {
  enum class Kind : std::uint8_t {
    kHead = 0,     // Single samples of any time, as they arrived, and in no rollup yet.
    kSamples = 1,  // Single samples of one day, which are in rollups too.
    kRollup = 2,   // Minutes, hours and the day, of one day.
  };
  enum class State : std::uint8_t {
    kLive = 0,
    kDamaged = 1,  // Set aside.
    kDropped = 2,  // Samples that were deleted. The entry tells readers that they are gone.
  };

  std::int64_t id = 0;  // From 1, and never used twice.
  Kind kind = Kind::kHead;
  State state = State::kLive;
  TimeRange range = kStorableTime;  // Whole minutes. A head's is not known until it is opened.
  std::set<std::string> dropped_labels;
  std::string path;

  bool IsLive(Kind of_kind) const { return kind == of_kind && state == State::kLive; }
  bool operator==(const Part&) const = default;
};

struct Manifest {
  std::vector<Part> parts;
  std::vector<ProfileType> types;  // Those of the heads may be missing.
  // Before these, all data and the single samples have expired, even if a file still has them.
  Time horizon = kStorableTime.from;
  Time sample_horizon = kStorableTime.from;
  std::optional<Duration> retention, raw_retention;
  std::uint64_t max_disk = 0;
  std::int64_t last_id = 0;
  std::string clock;  // From ExpiryClock::Save.

  const Part* Find(std::int64_t id) const;
  // Adds the entry, or replaces the one with its id.
  void Put(const Part& part);
  void Remove(const Part& part);
  bool operator==(const Manifest&) const = default;
};

inline std::string ManifestPath(const std::string& directory) { return directory + "/manifest.db"; }
inline constexpr std::string_view kDamagedSuffix = ".damaged";

// "00000042.rollup", and back.
std::string PartName(const Part& part);
std::optional<Part> ParsePartName(std::string_view name);

// Lays out a manifest in an empty file.
Result<Partition> CreateManifest(const std::string& path);
Result<Manifest> ReadManifest(Partition& file, const std::string& directory);
Result<> WriteManifest(Partition& file, const Manifest& manifest);

}  // namespace pilotlight::store
