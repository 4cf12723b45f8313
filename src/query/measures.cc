#include "query/measures.h"

#include <algorithm>

namespace pilotlight {

Result<std::optional<Profile>> SplitMeasure(Querier& querier, const Selection& selection,
                                            std::string_view measure, const Split& split,
                                            const std::vector<Matcher>& more) {
  if (!querier.HasType(measure)) return std::nullopt;
  Selection captures{.type = std::string(measure),
                     .range = selection.range,
                     .while_observed = selection.while_observed};
  if (!selection.selector.matchers.empty()) {
    ASSIGN_OR_RETURN(const LabelValueSets labels, querier.Labels(captures));
    for (const Matcher& matcher : selection.selector.matchers) {
      if (labels.contains(matcher.name())) captures.selector.matchers.push_back(matcher);
    }
  }
  std::ranges::copy(more, std::back_inserter(captures.selector.matchers));
  return querier.Totals(captures, split);
}

Result<std::optional<double>> ReadMeasure(Querier& querier, const Selection& selection,
                                          std::string_view measure,
                                          const std::vector<Matcher>& more) {
  ASSIGN_OR_RETURN(const auto totals, SplitMeasure(querier, selection, measure, {}, more));
  if (!totals) return std::nullopt;
  return InUnit(totals->Total().sum, totals->type);
}

Result<SampleLoss> ReadLostSamples(Querier& querier, const Selection& selection) {
  ASSIGN_OR_RETURN(const ProfileType type, querier.TypeOf(selection));
  const Matcher of_type = type.name == "wall"
                              ? *Matcher::Make("type", Matcher::Op::kMatch, "cpu|runqueue|offcpu")
                              : Matcher::Equal("type", type.name);
  ASSIGN_OR_RETURN(const auto lost, SplitMeasure(querier, selection, measures::kLostSamples,
                                                 {.labels = {"reason"}}, {of_type}));
  if (!lost) return SampleLoss();
  SampleLoss found{
      static_cast<std::uint64_t>(std::clamp(InUnit(lost->Total().sum, lost->type), 0.0, 1e18))};
  if (lost->rows.empty()) return found;
  const auto largest =
      std::ranges::max_element(lost->rows, {}, [](const auto& row) { return row.value.sum; });
  found.main_reason = lost->dictionary.LabelValue(largest->labels, "reason");
  return found;
}

bool ComesFromSwitches(std::string_view type) {
  return type == "offcpu" || type == "runqueue" || type == "wall" || type == "lock" ||
         type == "lock_blame";
}

}  // namespace pilotlight
