#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/result.h"
#include "base/unique_fd.h"

namespace pilotlight {

// Something that the kernel can count, under perf's name for it.
struct EventKind {
  std::string_view name;
  std::uint32_t type = 0;
  std::uint64_t config = 0;

  bool is_hardware() const { return type != PERF_TYPE_SOFTWARE; }
  // Its times are CLOCK_MONOTONIC, like those of the BPF programs.
  perf_event_attr Attributes() const;
};

inline constexpr EventKind kCpuClock{"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK};
inline constexpr EventKind kTaskClock{"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK};
inline constexpr EventKind kNoEvent{"dummy", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY};
inline constexpr EventKind kSwitches{"context-switches", PERF_TYPE_SOFTWARE,
                                     PERF_COUNT_SW_CONTEXT_SWITCHES};
inline constexpr EventKind kMigrations{"cpu-migrations", PERF_TYPE_SOFTWARE,
                                       PERF_COUNT_SW_CPU_MIGRATIONS};
inline constexpr EventKind kPageFaults{"page-faults", PERF_TYPE_SOFTWARE,
                                       PERF_COUNT_SW_PAGE_FAULTS};

std::optional<EventKind> FindHardwareEvent(std::string_view name);

inline constexpr int kAnyTask = -1;
inline constexpr int kAnyCpu = -1;

// perf_event_open(2). An error has the remedy for a refusal or a missing counter.
Result<UniqueFd> OpenPerfEvent(const perf_event_attr& attributes, int task, int cpu,
                               unsigned long flags = 0);

// Sets `precise_ip` to the highest that this CPU accepts. An error if it lacks the event.
Result<> ChoosePrecision(const EventKind& kind, perf_event_attr& attributes, int task, int cpu);

// How much of perf events the kernel grants this process.
enum class PerfRights {
  kNone,
  kOwnUserCode,  // Its own processes, while they run in user mode.
  kOwnProcesses,
  kEverything,
};
PerfRights ProbePerfRights();

// Events are opened per thread or per CPU, so the usual soft limit on descriptors is too low.
void RaiseDescriptorLimit();

// What to do about a refusal, given the kernel's present setting.
std::string PerfRemedy();

}  // namespace pilotlight
