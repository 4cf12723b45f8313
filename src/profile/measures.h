#pragma once

#include <string_view>

// Facts about a capture that say how far its profiles can be trusted. Each is a type of its own,
// with empty stacks, so that it is stored, rolled up and sent like any other.
namespace pilotlight::measures {

// These describe a whole capture, and carry only `host`, `source` and the user's own labels, but
// for the one in profile/capture_id.h.

// Samples that were taken but never reached the store. Label `type` names the profile type, and
// `reason` the cause, such as "disk_full"; analysis/check/check.cc lists them.
inline constexpr std::string_view kLostSamples = "__lost_samples";
// CPU time of the profiler: its processes and its BPF programs.
inline constexpr std::string_view kOverhead = "__overhead";
// CPU time that the machine had: elapsed time times CPUs.
inline constexpr std::string_view kMachineTime = "__machine_time";
// Elapsed time during which the profiler sampled less than asked, to keep to its budget.
inline constexpr std::string_view kThinnedTime = "__thinned_time";
// Elapsed time during which it followed no waits, for the same reason.
inline constexpr std::string_view kUnwatchedTime = "__unwatched_time";
// The kernel's own count of the target's CPU time, where it keeps one.
inline constexpr std::string_view kKernelCpu = "__kernel_cpu";
// Elapsed time of a recorded command, from its start to its exit.
inline constexpr std::string_view kElapsed = "__elapsed";
// Totals as `stat` counts them. Label `event` has perf's name: "cycles", "context-switches".
inline constexpr std::string_view kCounter = "__counter";

// These carry a process's labels.

// Resident memory, a gauge.
inline constexpr std::string_view kResident = "__resident";
// Samples of a process with a language's runtime. Label `runtime` names that, and `outcome` is one
// of the two below, or says why the runtime cannot be read at all.
inline constexpr std::string_view kRuntimeSamples = "__runtime_samples";
inline constexpr std::string_view kRuntimeRead = "read";
inline constexpr std::string_view kRuntimeUnread = "unread";

}  // namespace pilotlight::measures
