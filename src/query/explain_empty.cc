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

// Some types are seen only in some programs, so that no samples is no all-clear.
std::string_view LimitOf(std::string_view type) {
  if (type.starts_with("heap")) {
    return "the heap was not watched here, so it may leak all the same; '-t rss' shows whether a "
           "process grows, and 'pilotlight record -t heap -p PID' shows where, in a running native "
           "or Python program";
  }
  if (type.starts_with("alloc")) {
    return "allocations were not watched here, or were too few to be sampled; 'pilotlight record "
           "-t "
           "alloc -p PID' watches those of a running native or Python program";
  }
  if (type == "live_heap") {
    return "only some runtimes tell how much of their heap is in use; '-t rss' shows the size of "
           "any process";
  }
  if (type == "tasks") {
    return "only goroutines, asyncio tasks and virtual threads count; '-t offcpu' shows the waits "
           "of threads";
  }
  return "";
}

std::string_view WhyNone(std::string_view type) {
  if (type == "cpu") {
    return "the target was idle or ran too briefly: record longer, raise -F, or see its waiting "
           "with -t offcpu";
  }
  if (type.starts_with("lock")) {
    return "no wait for a lock was seen; '-t offcpu --by caller' shows waits of every kind, also "
           "those for locks that are not known as such";
  }
  return "there was too little of it to be sampled, or it was not watched";
}

}  // namespace

std::string ExplainEmpty(Querier& querier, const Selection& selection) {
  if (const StackFilter& filter = selection.filter;
      !filter.empty() && HasSamples(querier, selection.Unfiltered())) {
    if (filter.focus.empty()) return "every stack matches the ignore pattern; narrow it";
    if (!filter.ignore.empty())
      return "no stack matches the focus but not the ignore pattern; change one";
    if (filter.focus.size() > 1) return "no stack matches every focus pattern; drop one";
    return "no function matches the focus pattern; 'top' without it lists the names";
  }

  const Result<ProfileType> type = querier.TypeOf(selection);
  if (!type) return type.error().message;
  if (const std::string_view limit = LimitOf(type->name); !limit.empty()) {
    // Samples of other types show that the selector and the range are right.
    const auto others = querier.Labels(selection.OfType(""));
    if (others && !others->empty()) return fmt::format("no {} samples: {}", type->name, limit);
  }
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
  const std::string_view limit = LimitOf(type->name);
  return fmt::format("no {} samples were taken; {}", type->name,
                     limit.empty() ? WhyNone(type->name) : limit);
}

}  // namespace pilotlight
