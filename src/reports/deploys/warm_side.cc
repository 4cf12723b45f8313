#include "reports/deploys/warm_side.h"

#include <algorithm>

#include "profile/task_slot.h"
#include "query/observation.h"
#include "query/steps.h"

namespace pilotlight {

Result<std::optional<WarmSide>> ReadWarmSide(Querier& querier, Selection selection,
                                             const Deploy::Side& side) {
  selection.selector = side.where;
  if (selection.type == "offcpu") {
    selection.selector.matchers.push_back(Matcher::NotEqual("wait", "idle"));
    selection.selector.matchers.push_back(Matcher::Equal(kBackgroundLabel, ""));
  }
  const Duration length = side.range.length();
  const Duration warm_up =
      std::clamp<Duration>(length / 10, std::min<Duration>(length / 4, 5s), 5min);
  const Duration step = RoundStep(length, 60);
  TimeRange& range = selection.range = side.range;
  if (length >= 4s) {
    range.from = FloorTime(range.from + warm_up + step - 1ns, step);
    range.to = FloorTime(range.to, step);
  } else {
    range = {FloorTime(range.from, step), FloorTime(range.to + step - 1ns, step)};
  }
  ASSIGN_OR_RETURN(const Profile profile,
                   querier.MergeFunctions(selection, {.step = step, .spread = true}));
  if (!profile.Total().has_counts()) return std::nullopt;
  CallPaths paths = CallPaths::Of(profile, range, selection.own);
  range = paths.range;
  ASSIGN_OR_RETURN(const Observation observation, Observe(querier, selection));
  if (const Duration observed = observation.observed.LengthWithin(range); observed > 0ns) {
    paths.seconds = ToSeconds(observed);
  }
  return WarmSide{std::move(selection), std::move(paths)};
}

}  // namespace pilotlight
