#pragma once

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
    kWhole = 0,
    kDamaged = 1,  // Set aside.
    kDropped = 2,  // Samples deleted for space. The entry tells readers that they are gone.
  };

  std::int64_t id = 0;
  Kind kind = Kind::kHead;
  State state = State::kWhole;
  TimeRange range = kStorableTime;  // Whole minutes. A head's is not known until it is opened.
  std::set<std::string> dropped_labels;
  std::string path;
};

// What a store or a recording holds at one moment.
struct Snapshot {
  std::vector<Part> parts;  // Heads first, then the newest: those may go soonest.
  std::vector<ProfileType> types;
  TimeRange range = TimeRange::None();
  // Before these, all data and the single samples have expired, even if a file still has them.
  Time horizon = kStorableTime.from;
  Time sample_horizon = kStorableTime.from;
  std::optional<Partition> names;  // The file that has the late names.
};

// Where snapshots come from. Safe to call from several threads.
class PartSet {
 public:
  virtual ~PartSet() = default;

  virtual Result<Snapshot> Look() = 0;
  // Told that a part could not be read. True if it is worth looking again, because the part has
  // since been replaced or will now be left out.
  virtual bool Recover(const Part& part, const Error& error) = 0;
};

}  // namespace pilotlight::store
