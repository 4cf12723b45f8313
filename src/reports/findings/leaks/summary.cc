#include "reports/findings/leaks/summary.h"

#include <algorithm>

#include "analysis/units.h"
#include "profile/memory_types.h"

namespace pilotlight::leaks {
namespace {

using namespace memory_types;
using Role = Gauge::Role;

constexpr Duration kLateness = 15s;  // Of a living process's last level.

std::string Bytes(double amount) { return FormatAmount(amount, "bytes"); }

bool SharesServiceAndHost(const LabelValues& one, const LabelValues& other) {
  return ServiceId::Of(one) == ServiceId::Of(other) && one[kHost] == other[kHost];
}

// On one host, and at one time. A scraped program has no pid, and may be a captured one again.
bool RunsBeside(const Leak& leak, const Leak& other) {
  return SharesServiceAndHost(leak.process, other.process) &&
         leak.process[kPid].empty() == other.process[kPid].empty() &&
         other.range.Contains(leak.range.to - std::min(kLateness, leak.range.length() / 4));
}

std::string WhatGrows(const Leak& leak) {
  if (leak.gauge.role == Role::kTasks) {
    const bool is_go = leak.language == Language::kGo || leak.gauge.type.name != kTasks;
    return fmt::format("the number of {}{}{}", is_go ? "goroutines" : "tasks",
                       leak.function.empty() ? "" : " in ", leak.function);
  }
  if (!leak.function.empty()) return "memory allocated in " + leak.function;
  if (leak.gauge.role == Role::kLiveHeap) return "the heap that survives garbage collection";
  return leak.gauge.role == Role::kResident ? "resident memory" : "the heap";
}

std::string HowFast(const Estimate& rate, bool in_bytes) {
  const auto text = [&](double amount) { return in_bytes ? Bytes(amount) : FormatNumber(amount); };
  std::string words = text(rate.value) + (in_bytes ? "/s" : " a second");
  if (rate.has_interval() && rate.high - rate.low > rate.value / 10) {
    words += fmt::format(" ({} to {})", text(rate.low), text(rate.high));
  }
  return words;
}

// Whichever of the cgroup's limit and the runtime's comes first.
Result<> AddLimit(const Search& search, const Leak& leak, std::span<const Leak> all,
                  Finding& finding) {
  double own_rate = 0;
  double shared_rate = 0;  // A service's workers are in one cgroup.
  for (const Leak& other : all) {
    if (other.gauge.role == Role::kTasks || !RunsBeside(leak, other)) continue;
    shared_rate += other.per_second.value;
    if (other.process == leak.process) own_rate += other.per_second.value;
  }
  double soonest = ToSeconds(365 * 24h);
  std::string_view whose;
  const auto consider = [&](std::string_view name, std::string_view limit_type,
                            std::string_view used_type, double rate) -> Result<> {
    ASSIGN_OR_RETURN(const auto limit, ReadLast(search, limit_type, leak.process, leak.range));
    ASSIGN_OR_RETURN(const auto used, ReadLast(search, used_type, leak.process, leak.range));
    if (!limit || !used || rate <= 0 || (*limit - *used) / rate >= soonest) return {};
    soonest = std::max((*limit - *used) / rate, 0.0);
    whose = name;
    finding.limit = *limit;
    return {};
  };
  RETURN_IF_ERROR(consider("its cgroup's", kCgroupLimit, kCgroupUsed, shared_rate));
  if (leak.gauge.role != Role::kResident) {
    RETURN_IF_ERROR(consider("the heap's", kHeapLimit, kLiveHeap, own_rate));
  }
  if (whose.empty()) return {};
  const Duration left = std::llround(soonest) * 1s;
  finding.limit_time = leak.range.to + left;
  const Duration precision = left > 3h ? 1h : left > 3min ? 1min : 1s;
  finding.summary += fmt::format("; at this rate it reaches {} limit of {} in {}", whose,
                                 Bytes(finding.limit), FormatDuration(left - left % precision));
  return {};
}

// The process itself while it lives, else the newest of its service on that host.
std::string ProcessToExamine(const Leak& leak, const Survey& survey, bool is_alive) {
  if (is_alive) return leak.process[kPid];
  std::string pid = "PID";
  Time newest = Time::min();
  for (const auto& [labels, process] : survey.processes) {
    if (labels == leak.process || !SharesServiceAndHost(labels, leak.process) ||
        process.seen.to < survey.horizon.to || process.seen.from < newest) {
      continue;
    }
    newest = process.seen.from;
    if (newest + 2min > leak.range.to) pid = labels[kPid];
  }
  return pid;
}

void AddNextStep(const Leak& leak, const std::string& pid, Finding& finding) {
  if (leak.process[kPid].empty() || leak.gauge.role == Role::kTasks) return;
  if (leak.gauge.role == Role::kLiveHeap && leak.language == Language::kJava) {
    finding.command = fmt::format("jcmd {} GC.class_histogram", pid);
    finding.summary += fmt::format(
        ". To see which classes pile up, run `{}` twice; it pauses "
        "the JVM for a full collection",
        finding.command);
  } else if (leak.gauge.role == Role::kLiveHeap && leak.language == Language::kGo) {
    finding.summary +=
        ". Go's own heap profile names no function for it; if the program was linked without one, "
        "import runtime/pprof";
  } else {
    finding.command = fmt::format("pilotlight record -t heap -p {}", pid);
    finding.summary += fmt::format(
        leak.language == Language::kJavaScript
            ? fmt::runtime(". `{}` finds a function that leaks buffers or native memory; "
                           "JavaScript objects need a heap snapshot")
            : fmt::runtime(". To find the function, run `{}`"),
        finding.command);
  }
}

Result<bool> IsUnconfirmed(const Search& search, const Leak& leak) {
  if (leak.gauge.role != Role::kLiveHeap) return false;
  ASSIGN_OR_RETURN(
      const Profile confirmed,
      search.querier.Totals(SelectGauge(search, leak.gauge, leak.process, leak.range)
                                .Unfiltered()
                                .With(Matcher::NotEqual(kConfirmedLabel, kUnconfirmed))));
  return confirmed.rows.empty();
}

}  // namespace

Result<Finding> Summarise(const Search& search, std::span<const Leak> same,
                          std::span<const Leak> all, const Survey& survey, const Kills& kills) {
  const auto is_alive = [&](const Leak& leak) {
    return leak.range.to + kLateness >= survey.horizon.to && !kills.contains(leak.process);
  };
  const Leak& leak = *std::ranges::max_element(same, {}, [&](const Leak& each) {
    return std::tuple(!each.function.empty(), is_alive(each), each.per_second.value);
  });
  const bool in_bytes = leak.gauge.role != Role::kTasks;
  Finding finding =
      search.Start(Finding::Kind::kLeak, search.Around(ProcessLabels(), leak.process, leak.range),
                   ServiceId::Of(leak.process));
  finding.type = leak.gauge.type.name;
  finding.function = leak.function;
  finding.stack = leak.stack;
  finding.unit = in_bytes ? "bytes/second" : "count/second";
  finding.size = {0, 0, 0};
  std::size_t together = 0;
  std::size_t killed = 0;
  for (const Leak& each : same) {
    killed += kills.count(each.process);
    if (!RunsBeside(leak, each)) continue;
    ++together;
    finding.size = {finding.size.value + each.per_second.value,
                    finding.size.low + each.per_second.low,
                    finding.size.high + each.per_second.high};
  }

  finding.summary =
      fmt::format("{}{} {} growing, by {} for {}", ServicePrefix(finding.service), WhatGrows(leak),
                  is_alive(leak) ? "keeps" : "kept", HowFast(finding.size, in_bytes),
                  FormatDuration(leak.range.length()));
  if (together > 1) finding.summary += fmt::format(", in {} processes together", together);
  if (same.size() > together) {
    finding.summary += fmt::format(", as in {} more", same.size() - together);
  }
  if (is_alive(leak)) {
    if (in_bytes) RETURN_IF_ERROR(AddLimit(search, leak, all, finding));
  } else if (const auto kill = kills.find(leak.process); kill != kills.end()) {
    finding.summary += fmt::format(", until the kernel killed process {} for want of memory, at {}",
                                   leak.process[kPid], Bytes(kill->second.peak));
  } else {
    finding.summary += ", until its process ended";
  }
  if (killed > 0 && !kills.contains(leak.process)) {
    finding.summary += fmt::format("; the kernel has killed {} for it", killed);
  }
  ASSIGN_OR_RETURN(const bool unconfirmed, IsUnconfirmed(search, leak));
  if (unconfirmed) finding.summary += "; no full collection has confirmed it yet";
  if (leak.function.empty()) {
    AddNextStep(leak, ProcessToExamine(leak, survey, is_alive(leak)), finding);
  }
  return finding;
}

}  // namespace pilotlight::leaks
