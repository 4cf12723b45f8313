#pragma once

// A run is the rollup of one day's batches of some epochs. Its rows in the table `sums` never
// change, and count once the table `runs` lists it as live. A run that holds all the epochs of
// another replaces it.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "store/clickhouse/schema.h"

namespace pilotlight::store::clickhouse {

// What a row of `sums` is. "Detailed" rows have all labels, the others only those that
// store/rollup_rule.h keeps. The numbers are stored.
enum class Layer : std::uint8_t {
  kWatched = 0,         // A time in which a type was being collected. Every run has some.
  kStacks = 1,          // A stack's sum in a minute, an hour or a day.
  kTotals = 2,          // The same without stacks.
  kCoverage = 3,        // A time that samples covered.
  kLongSamples = 4,     // A sample that is too long to roll up, as it is.
  kDetailedTotals = 5,  // Of hours and days.
  kDetailedCoverage = 6,
};

struct Run {
  enum class State : std::uint8_t { kBegun, kLive, kRetired };

  std::uint32_t day = 0;
  std::uint64_t id = 0;
  State state = State::kBegun;
  std::uint32_t since = 0;  // The epoch in which it came into that state.
  std::uint32_t first_epoch = 0;
  std::uint32_t end_epoch = 0;
  // It has no detailed rows, and the day's samples before `end_epoch` may be gone.
  bool is_sealed = false;
  std::uint64_t batches = 0;   // The sum of the hashes of their ids.
  std::uint64_t checksum = 0;  // The sum of their values, which each tier must have too.
  TimeRange extent = TimeRange::None();
  Duration max_span{};
  std::vector<std::string> left_out;  // Labels that have too many values in some service.

  bool Replaces(const Run& other) const;
};

// The live runs that together hold a day's epochs from the first on, each once.
struct Chain {
  std::vector<Run> runs;
  std::uint32_t sealed_until = 0;  // The day's samples before this epoch may be gone.

  std::uint32_t end_epoch() const { return runs.empty() ? 0 : runs.back().end_epoch; }
};

struct RunList {
  std::vector<Run> runs;
  // Every batch of an earlier epoch is in a run, unless it came late. Zero if that is not known.
  std::uint32_t rolled_up_until = 0;

  std::map<std::uint32_t, Chain> ChainsByDay() const;
};

// Of the days from `first_day` on. Without `all`, only those that ChainsByDay needs.
Result<RunList> ReadRuns(const Schema& schema, std::uint32_t first_day, bool all,
                         const std::stop_token& cancel = {});
// Records that they are in `state` from now on.
Result<> WriteRuns(const Schema& schema, std::span<const Run> runs, Run::State state);
// Zero holds until the next epoch, whatever is written meanwhile.
Result<> WriteRolledUpUntil(const Schema& schema, std::uint32_t epoch);

// The condition for the rows of `sums` that are theirs. There must be at least one.
std::string OfRuns(std::span<const Run> runs);

}  // namespace pilotlight::store::clickhouse
