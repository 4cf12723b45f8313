#include "query/explain_empty.h"

#include <algorithm>

#include "base/text.h"

namespace pilotlight {
namespace {

std::string ListSome(const std::vector<std::string>& names) {
  constexpr std::size_t kShown = 8;
  if (names.size() <= kShown) return JoinText(names, ", ");
  return fmt::format("{} and {} more", JoinText(std::span(names).first(kShown), ", "),
                     names.size() - kShown);
}

// `labels` are those of the samples that there would be without the selector.
std::string ExplainSelector(const Selector& selector, const LabelValueSets& labels) {
  for (const Matcher& matcher : selector.matchers) {
    const auto label = labels.find(matcher.name());
    if (label == labels.end()) {
      if (matcher.Matches("")) continue;
      std::vector<std::string> names;
      names.reserve(labels.size());
      for (const auto& [name, values] : labels) names.push_back(name);
      return fmt::format("no sample has the label '{}'; {}", matcher.name(),
                         names.empty() ? "these have no labels" : "there are: " + ListSome(names));
    }
    const std::vector<std::string> values(label->second.begin(), label->second.end());
    if (std::ranges::none_of(values, [&](const auto& value) { return matcher.Matches(value); })) {
      return fmt::format("no sample matches {}; {} is one of: {}", matcher.ToString(),
                         matcher.name(), ListSome(values));
    }
  }
  return fmt::format("no sample matches all of {}; leave a condition out", selector.ToString());
}

bool HasSamples(Querier& querier, const Selection& selection) {
  const Result<Profile> totals = querier.Totals(selection);
  return totals && !totals->rows.empty();
}

}  // namespace

std::string ExplainEmpty(Querier& querier, const Selection& selection) {
  if (const StackFilter& filter = selection.filter;
      !filter.empty() && HasSamples(querier, selection.Unfiltered())) {
    if (!filter.focus) return "every stack matches the ignore pattern; narrow it";
    if (filter.ignore) return "no stack matches the focus but not the ignore pattern; change one";
    return "no function matches the focus pattern; 'top' without it lists the names";
  }

  const Result<ProfileType> type = querier.TypeOf(selection);
  if (!type) return type.error().message;
  const Selection all{.type = type->name, .range = selection.range};
  if (!selection.selector.matchers.empty() && HasSamples(querier, all)) {
    if (const auto labels = querier.Labels(all))
      return ExplainSelector(selection.selector, *labels);
  }
  if (const TimeRange data = querier.range(); selection.range != TimeRange{} && !data.empty()) {
    return fmt::format("no {} samples in that time range; the data runs from {} to {}", type->name,
                       FormatRfc3339(FloorTime(data.from, 1ms)),
                       FormatRfc3339(FloorTime(data.to, 1ms)));
  }
  return fmt::format("no {} samples were taken; {}", type->name,
                     type->name == "cpu" ? "the target was idle or ran too briefly: record longer, "
                                           "raise -F, or see its waiting with -t offcpu"
                                         : "nothing of that kind happened while it was watched");
}

}  // namespace pilotlight
