#pragma once

#include <map>
#include <optional>

#include "store/sqlite/format/manifest.h"
#include "store/sqlite/format/pins.h"
#include "store/sqlite/read/damage_list.h"

namespace pilotlight::store {

// What a store or a recording held at one moment: the manifest, with the heads' types and ranges
// filled in. Heads only grow, so noting their last ids freezes them. For one thread at a time.
class Snapshot : public Manifest {
 public:
  // `damage` must outlive it.
  static Result<Snapshot> OfStore(const std::string& directory, DamageList& damage);
  // It reads as a store with one head. Damage is kBadData, as in any file that a user names.
  static Result<Snapshot> OfRecording(const std::string& path);

  // From the first to the last moment that has data.
  TimeRange range() const { return range_; }

  // Opens the part for `read`. If it turns out damaged, it is put on the damage list.
  Result<> ReadPart(const Part& part, const std::function<Result<>(Partition&)>& read);
  // Leaves out the parts on that list from now on. False if there are no new ones.
  bool SkipDamagedParts();

  // As in Partition, but without what was written after the snapshot.
  Result<TimeRange> ObservedRange(const Part& part, Partition& partition, std::string_view type,
                                  TimeRange range) const;
  std::int64_t LastChunkId(const Part& part) const;
  Result<> ReadNames(std::string_view file_id, NameTable& table);

 private:
  struct Head {
    std::int64_t last_chunk_id = 0;
    std::vector<Observed> observed;
  };

  Result<> ReadManifestFile(const std::string& directory);
  Result<> FreezeHead(Part& part, Partition& partition);
  // Finds the range, and freezes the heads.
  Result<> ReadParts();

  DamageList* damage_ = nullptr;   // Only a store has one.
  std::optional<Partition> root_;  // The manifest or the recording, which has the late names.
  std::int64_t last_names_id_ = 0;
  Pins pins_;
  std::map<std::int64_t, Head> heads_;
  TimeRange range_ = TimeRange::None();
};

}  // namespace pilotlight::store
