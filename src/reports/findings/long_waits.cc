#include "reports/findings/long_waits.h"

#include <algorithm>

#include "analysis/routines.h"
#include "profile/labels.h"
#include "profile/long_wait.h"
#include "profile/task_slot.h"

namespace pilotlight {

const std::vector<std::string>& LongWaitLabels() {
  static const std::vector<std::string> names =
      ServiceLabels({labels::kHost, labels::kPid, "lock", "wait", "peer", labels::kTid});
  return names;
}

std::string WaiterName(std::string_view tid, std::string_view task_slot) {
  return task_slot.empty() ? std::string(tid) : fmt::format("task {}", task_slot);
}

Result<std::vector<LongWait>> ReadLongWaits(const Search& search, Selection selection) {
  constexpr Duration kSeam = 100ms;
  ASSIGN_OR_RETURN(const Matcher is_long,
                   Matcher::Make(long_wait::kLabel, Matcher::Op::kMatch,
                                 fmt::format("{}|{}", long_wait::kStart, long_wait::kContinued)));
  selection.selector.matchers.push_back(is_long);
  ASSIGN_OR_RETURN(const Batch parts, search.ReadSamples(selection, "stalls and deadlocks"));

  const Dictionary& dictionary = parts.dictionary;
  StackReader reader(dictionary);
  CallerFinder callers(dictionary, selection.own);
  std::vector<LongWait> waits;
  std::map<LabelValues, std::size_t> latest;
  std::map<StackId, decltype(LongWait::stack)> stacks;
  for (const Sample& part : parts.samples) {
    LabelValues values = ValuesOf(dictionary, part.labels, LongWaitLabels());
    const std::string_view slot = dictionary.LabelValue(part.labels, kTaskSlotLabel);
    values[LongWait::kTid] = WaiterName(values[LongWait::kTid], slot);
    const TimeRange range{part.time, part.time + part.span};
    const bool is_start =
        dictionary.LabelValue(part.labels, long_wait::kLabel) == long_wait::kStart;
    const auto [last, added] = latest.try_emplace(values, waits.size());
    // The first waiter for a Java monitor wakes each second, and at once waits again.
    const bool may_retry = dictionary.LabelValue(part.labels, "lock").starts_with("monitor");
    if (!added && (!is_start || may_retry) && range.from <= waits[last->second].range.to + kSeam) {
      waits[last->second].range.to = std::max(range.to, waits[last->second].range.to);
      continue;
    }
    last->second = waits.size();
    const std::span<const Call> calls = reader.Read(part.stack);
    LongWait wait{.labels = std::move(values), .range = range, .seen_start = is_start};
    wait.is_task = !slot.empty();
    // A task's wait gets its labels only once it is long.
    if (is_start && wait.is_task) wait.range.from -= long_wait::kMinLength;
    if (part.span > 0ns) wait.weight = static_cast<double>(part.value.sum) / part.span.count();
    wait.is_work =
        IsWork(callers, calls) && !MayBeRest(wait[LongWait::kWait], dictionary[part.stack].cut);
    wait.function = callers.Strip(calls).back().name;
    auto& stack = stacks[part.stack];
    if (!stack) stack = std::make_shared<std::vector<std::string>>(reader.ReadNames(part.stack));
    wait.stack = stack;
    waits.push_back(std::move(wait));
  }
  return waits;
}

}  // namespace pilotlight
