#include "capture/sampling/perf_event.h"

#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>

#include "base/file.h"
#include "base/log.h"
#include "base/proc_fs.h"
#include "base/text.h"

namespace pilotlight {
namespace {

constexpr EventKind Hardware(std::string_view name, std::uint64_t config) {
  return {name, PERF_TYPE_HARDWARE, config};
}

constexpr EventKind Cache(std::string_view name, std::uint64_t cache, std::uint64_t operation,
                          std::uint64_t result) {
  return {name, PERF_TYPE_HW_CACHE, cache | operation << 8 | result << 16};
}

constexpr auto kRead = PERF_COUNT_HW_CACHE_OP_READ;
constexpr auto kWrite = PERF_COUNT_HW_CACHE_OP_WRITE;
constexpr auto kAccess = PERF_COUNT_HW_CACHE_RESULT_ACCESS;
constexpr auto kMiss = PERF_COUNT_HW_CACHE_RESULT_MISS;

constexpr std::array kHardwareEvents{
    Hardware("cycles", PERF_COUNT_HW_CPU_CYCLES),
    Hardware("cpu-cycles", PERF_COUNT_HW_CPU_CYCLES),
    Hardware("instructions", PERF_COUNT_HW_INSTRUCTIONS),
    Hardware("cache-references", PERF_COUNT_HW_CACHE_REFERENCES),
    Hardware("cache-misses", PERF_COUNT_HW_CACHE_MISSES),
    Hardware("branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS),
    Hardware("branch-instructions", PERF_COUNT_HW_BRANCH_INSTRUCTIONS),
    Hardware("branch-misses", PERF_COUNT_HW_BRANCH_MISSES),
    Hardware("bus-cycles", PERF_COUNT_HW_BUS_CYCLES),
    Hardware("ref-cycles", PERF_COUNT_HW_REF_CPU_CYCLES),
    Hardware("stalled-cycles-frontend", PERF_COUNT_HW_STALLED_CYCLES_FRONTEND),
    Hardware("stalled-cycles-backend", PERF_COUNT_HW_STALLED_CYCLES_BACKEND),
    Cache("L1-dcache-loads", PERF_COUNT_HW_CACHE_L1D, kRead, kAccess),
    Cache("L1-dcache-load-misses", PERF_COUNT_HW_CACHE_L1D, kRead, kMiss),
    Cache("L1-dcache-stores", PERF_COUNT_HW_CACHE_L1D, kWrite, kAccess),
    Cache("L1-icache-load-misses", PERF_COUNT_HW_CACHE_L1I, kRead, kMiss),
    Cache("LLC-loads", PERF_COUNT_HW_CACHE_LL, kRead, kAccess),
    Cache("LLC-load-misses", PERF_COUNT_HW_CACHE_LL, kRead, kMiss),
    Cache("LLC-stores", PERF_COUNT_HW_CACHE_LL, kWrite, kAccess),
    Cache("LLC-store-misses", PERF_COUNT_HW_CACHE_LL, kWrite, kMiss),
    Cache("dTLB-loads", PERF_COUNT_HW_CACHE_DTLB, kRead, kAccess),
    Cache("dTLB-load-misses", PERF_COUNT_HW_CACHE_DTLB, kRead, kMiss),
    Cache("iTLB-load-misses", PERF_COUNT_HW_CACHE_ITLB, kRead, kMiss),
};

}  // namespace

perf_event_attr EventKind::Attributes() const {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = type;
  attributes.config = config;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  return attributes;
}

std::optional<EventKind> FindHardwareEvent(std::string_view name) {
  const auto* found = std::ranges::find(kHardwareEvents, name, &EventKind::name);
  if (found == kHardwareEvents.end()) return std::nullopt;
  return *found;
}

void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::string PerfRemedy() {
  const std::string level = ReadFile("/proc/sys/kernel/perf_event_paranoid").value_or("");
  if (geteuid() == 0) return "give this container CAP_SYS_ADMIN, and allow perf_event_open";
  if (ParseNumber<int>(Trim(level)).value_or(0) <= 2) return "run it with sudo";
  return "run it with sudo, or let users profile their own processes with "
         "'sudo sysctl kernel.perf_event_paranoid=2'";
}

Result<UniqueFd> OpenPerfEvent(const perf_event_attr& attributes, int task, int cpu,
                               unsigned long flags) {
  UniqueFd fd(
      syscall(SYS_perf_event_open, &attributes, task, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC));
  if (fd) return fd;
  const Error error = FailErrno(errno, "the kernel refused a perf event").error();
  if (error.code == ErrorCode::kDenied) return Fail(error.Advise(PerfRemedy()));
  if (error.system_error == EMFILE) return Fail(error.Advise("raise the limit with 'ulimit -n'"));
  return Fail(error);
}

Result<> ChoosePrecision(const EventKind& kind, perf_event_attr& attributes, int task, int cpu) {
  for (int precision = 3;; --precision) {
    attributes.precise_ip = precision;
    const auto opened = OpenPerfEvent(attributes, task, cpu);
    if (opened) break;
    if (precision > 0) continue;
    if (opened.error().code == ErrorCode::kDenied) return Fail(opened.error());
    return Fail(ErrorCode::kNotFound,
                "this machine cannot sample '{}': its CPU, or the hypervisor, offers no such "
                "counter; use -t cpu",
                kind.name);
  }
  if (attributes.precise_ip == 0) {
    LogInfo(
        "note: this CPU cannot sample '{}' precisely, so a sample may land a few instructions "
        "after its cause",
        kind.name);
  }
  return {};
}

PerfRights ProbePerfRights() {
  perf_event_attr attributes = kCpuClock.Attributes();
  attributes.disabled = 1;
  if (OpenPerfEvent(attributes, kAnyTask, OnlineCpus().front())) return PerfRights::kEverything;
  if (OpenPerfEvent(attributes, 0, kAnyCpu)) return PerfRights::kOwnProcesses;
  attributes.exclude_kernel = 1;
  return OpenPerfEvent(attributes, 0, kAnyCpu) ? PerfRights::kOwnUserCode : PerfRights::kNone;
}

}  // namespace pilotlight
