#include "capture/diagnosis.h"

#include "base/proc_fs.h"
#include "capture/sampling/bpf/bpf_sampler.h"
#include "capture/sampling/perf_event.h"
#include "symbols/kernel_symbols.h"

namespace pilotlight {
namespace {

template <class T>
Capability Tried(std::string_view name, std::string_view gives, std::string_view cost,
                 const Result<T>& outcome) {
  if (outcome) return {name, gives, true};
  return {name, gives, false, std::string(cost), outcome.error().message};
}

Result<> HasRights(PerfRights rights, PerfRights needed) {
  RETURN_IF_ERROR(CheckProcIsOurs());
  if (rights >= needed) return {};
  return Fail("the kernel does not let this user; {}", PerfRemedy());
}

Result<> TryWithBpf(std::vector<std::string> types) {
  const CaptureOptions options{{Target::Kind::kProcesses, {getpid()}}, std::move(types)};
  ASSIGN_OR_RETURN(TypePlan plan, TypePlan::For(options));
  RETURN_IF_ERROR(OpenBpfSampler(options, plan));
  return {};
}

Result<> TryCounters() {
  perf_event_attr attributes = FindHardwareEvent("cycles")->Attributes();
  attributes.disabled = attributes.exclude_kernel = 1;
  const auto opened = OpenPerfEvent(attributes, 0, kAnyCpu);
  if (opened) return {};
  if (opened.error().code == ErrorCode::kDenied) return Fail(opened.error());
  return Fail("the CPU offers none; in a virtual machine, have the hypervisor expose the PMU");
}

}  // namespace

std::vector<Capability> Diagnose() {
  const PerfRights rights = ProbePerfRights();
  const Result<> bpf = TryWithBpf({"cpu"});
  const auto with_bpf = [&](std::vector<std::string> types) {
    return bpf ? TryWithBpf(std::move(types)) : bpf;
  };
  return {
      Tried("perf_events", "sampling your own processes", "nothing can be recorded",
            HasRights(rights, PerfRights::kOwnUserCode)),
      Tried("kernel_stacks", "sampling inside the kernel",
            "time in system calls and page faults goes unseen",
            HasRights(rights, PerfRights::kOwnProcesses)),
      Tried("all_processes", "sampling every process",
            "only your own are seen, and the shortest-lived may be missed",
            HasRights(rights, PerfRights::kEverything)),
      Tried("bpf", "walking stacks in the kernel",
            "each sample costs several times more, and stacks over 60 KiB are cut", bpf),
      Tried("kernel_names", "names for the kernel's functions", "its frames read [kernel]",
            KernelSymbols::Load()),
      Tried("waits", "offcpu, runqueue, wall, lock and lock_blame", "waiting goes unseen",
            with_bpf({"offcpu", "lock"})),
      Tried("disk", "disk", "storage traffic goes unseen", with_bpf({"disk"})),
      Tried("hardware_counters", "cycles, cache-misses and the like",
            "they can be neither sampled nor counted; cpu is unaffected", TryCounters()),
  };
}

}  // namespace pilotlight
