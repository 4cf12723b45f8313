#include "store/tier_plan.h"

#include <algorithm>

#include "base/text.h"

namespace pilotlight::store {

TierPlan::TierPlan(TimeRange range, const Split& split, std::vector<TimeRange> without_samples,
                   bool wants_samples)
    : range_(range.Intersect(kStorableTime)),
      blocks_{.step = split.step, .origin = split.origin},
      without_samples_(std::move(without_samples)),
      wants_samples_(wants_samples) {}

bool TierPlan::Fits(TimeRange cell) const {
  return cell.from >= range_.from && cell.to <= range_.to &&
         blocks_.BlockOf(cell.from) == blocks_.BlockOf(cell.to - 1ns);
}

bool TierPlan::Serves(Tier tier, Time time) const {
  const TimeRange cell = CellOf(tier, time);
  const auto gap = std::ranges::upper_bound(without_samples_, cell.from, {}, &TimeRange::to);
  const bool samples_gone = gap != without_samples_.end() && gap->Intersect(cell) == cell;
  if (samples_gone) return tier == Tier::kMinute || Fits(cell);
  return !wants_samples_ && Fits(cell);
}

Tier TierPlan::TierAt(Time time) const {
  Tier coarsest = Tier::kSamples;
  for (const Tier tier : kRollupTiers) {
    if (!Serves(tier, time)) break;
    coarsest = tier;
  }
  return coarsest;
}

bool TierPlan::Needs(Tier tier, TimeRange range) const {
  range = range.Intersect(range_);
  while (!range.empty()) {
    const Tier here = TierAt(range.from);
    if (here == tier) return true;
    range.from = CellOf(std::max({here, tier, Tier::kMinute}), range.from).to;
  }
  return false;
}

std::string RoundedNote(Time before) {
  return fmt::format(
      "single samples from before {} are no longer kept, so times there are rounded to whole "
      "minutes; --raw-retention keeps them longer",
      FormatRfc3339(before));
}

std::string UnlabelledNote(const std::vector<std::string>& labels, Time before) {
  return fmt::format(
      "single samples from before {} are no longer kept, nor are their labels {}; "
      "--raw-retention keeps them longer",
      FormatRfc3339(before), JoinText(labels, ", "));
}

}  // namespace pilotlight::store
