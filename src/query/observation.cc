#include "query/observation.h"

#include <set>

#include "profile/labels.h"
#include "query/measures.h"
#include "query/steps.h"

namespace pilotlight {
namespace {

struct Origins {
  Profile totals;  // By origin, with what they cover.
  bool captured = false;
  bool pushed = false;
  bool imported = false;
};

Result<Origins> ReadOrigins(Querier& querier, Selection selection) {
  selection.filter = {};
  selection.while_observed = true;
  Origins origins;
  ASSIGN_OR_RETURN(
      origins.totals,
      querier.Totals(selection, {.labels = {std::string(labels::kSource)}, .coverage = true}));
  for (const Profile::Row& row : origins.totals.rows) {
    const std::string_view origin =
        origins.totals.dictionary.LabelValue(row.labels, labels::kSource);
    (origin == "capture" ? origins.captured
     : origin == "push"  ? origins.pushed
                         : origins.imported) = true;
  }
  return origins;
}

// Each batch of a capture has the machine's time, with the batch's span.
Result<Moments> ReadDowntime(Querier& querier, const Selection& selection) {
  constexpr Duration kMinGap = 100ms;  // Shorter ones come from adjusting the clock.
  constexpr std::size_t kMaxCheckedGaps = 8;
  ASSIGN_OR_RETURN(const auto machine,
                   SplitMeasure(querier, selection, measures::kMachineTime, {.coverage = true}));
  std::vector<TimeRange> gaps;
  for (std::size_t at = 1; machine && at < machine->covered.size(); ++at) {
    const TimeRange gap{machine->covered[at - 1].to, machine->covered[at].from};
    if (gap.length() < kMinGap) continue;
    // Format 1 stored the machine's time without a span, so there it shows only as samples.
    Selection inside = selection;
    inside.range = {gap.from + 1min, gap.to - 1min};
    if (!inside.range.empty() && gaps.size() < kMaxCheckedGaps) {
      ASSIGN_OR_RETURN(const auto time, ReadMeasure(querier, inside, measures::kMachineTime));
      if (time.value_or(0) > 0) continue;
    }
    gaps.push_back(gap);
  }
  return Moments(std::move(gaps));
}

}  // namespace

Result<TimeRange> ReadExtent(Querier& querier, Selection selection) {
  selection.range = selection.range.Intersect(querier.range());
  // The second look is at the blocks that the first found, and so finer.
  for (int look = 0; look < 2 && !selection.range.empty(); ++look) {
    const Duration step = RoundStep(selection.range.length(), 500);
    ASSIGN_OR_RETURN(const Profile totals,
                     querier.Totals(selection, {.step = step, .spread = true}));
    TimeRange extent = TimeRange::None();
    for (const Profile::Row& row : totals.rows) extent = extent.Hull({row.block, row.block + step});
    selection.range = selection.range.Intersect(extent);
  }
  return selection.range;
}

Result<Observation> Observe(Querier& querier, const Selection& selection) {
  ASSIGN_OR_RETURN(const Origins origins, ReadOrigins(querier, selection));
  Observation observation{origins.totals.range, Moments(origins.totals.covered)};
  if (origins.captured || origins.totals.rows.empty()) {
    ASSIGN_OR_RETURN(const Moments down, ReadDowntime(querier, selection));
    observation.observed = observation.observed | down.RestOf(observation.range);
    observation.gaps = observation.observed.RestOf(observation.range);
  } else if (observation.observed.empty()) {
    // Single samples from another tool's file have no spans.
    observation.observed = Moments({observation.range});
  }
  return observation;
}

Result<Duration> ReadLifetime(Querier& querier, const Selection& selection) {
  ASSIGN_OR_RETURN(const Origins origins, ReadOrigins(querier, selection));
  if (origins.imported || origins.totals.rows.empty()) return Duration::zero();
  Moments alive(origins.totals.covered);
  if (!origins.captured) return alive.LengthWithin();
  // Without waits, being asleep at either end cannot be told from being gone.
  const bool whole = selection.selector.matchers.empty();
  TimeRange extent = whole ? origins.totals.range : TimeRange::None();
  for (const std::string& type : std::set<std::string>{origins.totals.type.name, "cpu", "offcpu"}) {
    if (whole || !querier.HasType(type)) continue;
    ASSIGN_OR_RETURN(const TimeRange seen, ReadExtent(querier, selection.OfType(type)));
    if (!seen.empty()) extent = extent.Hull(seen);
  }
  ASSIGN_OR_RETURN(const Moments down, ReadDowntime(querier, selection));
  return (alive | down.RestOf(extent)).LengthWithin();
}

}  // namespace pilotlight
