#pragma once

#include <array>
#include <vector>

#include "profile/query.h"
#include "store/admission.h"

namespace pilotlight::store {

// How finely time is kept. The numbers are stored.
enum class Tier : std::uint8_t { kSamples = 0, kMinute = 1, kHour = 2, kDay = 3 };
inline constexpr std::array kRollupTiers{Tier::kMinute, Tier::kHour, Tier::kDay};

// A rollup's cells are this long, and start at its multiples.
constexpr Duration StepOf(Tier tier) {
  return std::array<Duration, 4>{1ms, 1min, 1h, 24h}.at(Index(tier));
}

inline TimeRange CellOf(Tier tier, Time time) {
  const Time start = FloorTime(time, StepOf(tier));
  return {start, start + StepOf(tier)};
}

inline TimeRange WholeMinutes(TimeRange range) {
  if (range.empty()) return TimeRange::None();
  return {FloorTime(range.from, 1min), CellOf(Tier::kMinute, range.to - 1ns).to};
}

// Picks for each moment of a query the one tier that answers for it: the coarsest whose cell lies
// within the range and within one block. Where no cell does, that is the single samples, or if they
// are gone, the minute, which is then spread evenly.
class TierPlan {
 public:
  // `without_samples` is made of whole minutes, in order and with gaps. With `wants_samples`,
  // rollups are used only there.
  TierPlan(TimeRange range, const Split& split, std::vector<TimeRange> without_samples,
           bool wants_samples);

  // For a moment within reach().
  Tier TierAt(Time time) const;
  // Whether `tier` answers for any part of `range`.
  bool Needs(Tier tier, TimeRange range) const;
  // Whether the cell can be used without rounding the query's range or blocks.
  bool Fits(TimeRange cell) const;

  TimeRange range() const { return range_; }
  // The minutes that the range touches.
  TimeRange reach() const { return WholeMinutes(range_); }

 private:
  bool Serves(Tier tier, Time time) const;

  TimeRange range_;
  Split blocks_;
  std::vector<TimeRange> without_samples_;
  bool wants_samples_;
};

// What an answer says when single samples had expired `before`, and minutes had to do for its range
// or step, or its labels were no longer kept.
std::string RoundedNote(Time before);
std::string UnlabelledNote(const std::vector<std::string>& labels, Time before);

}  // namespace pilotlight::store
