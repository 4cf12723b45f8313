#include "capture/sampling/bpf/bpf_sampler.h"

#include <bpf/libbpf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "base/proc_fs.h"
#include "capture/sampling/bpf/bpf_ring.h"
#include "capture/sampling/bpf/memory_probes.h"
#include "capture/sampling/bpf/support.h"
#include "capture/sampling/bpf/usercopy_deadlock.h"
#include "capture/sampling/target.h"

namespace pilotlight {
namespace {

constexpr std::array kProbeMakers{MakeClockProbe,     MakeCounterProbe, MakeWaitProbe,
                                  MakeDiskProbe,      MakeFaultProbe,   MakeHeapProbe,
                                  MakeTlabProbe,      MakeTotalsProbe,  MakeOomProbe,
                                  MakeAllocatorProbe, MakeWriteProbe};

constexpr std::array kBasicProbeMakers{MakeClockProbe, MakeFaultProbe, MakeHeapProbe, MakeOomProbe};

Result<> LeaveOutNewerTypes(TypePlan& plan) {
  const Result<> too_old = Fail("that needs Linux 6.1 or later");
  if (!plan.hardware_events().empty()) {
    return Fail("BPF samples hardware events only on Linux 6.1 or later");
  }
  const auto types =
      std::to_array<std::string_view>({"offcpu", "runqueue", "lock", "lock_blame", "disk"});
  if (const auto dropped = plan.DropIfFailed(types, too_old); !dropped) {
    return Fail(ErrorCode::kNotFound, "{}", dropped.error().message);
  }
  return {};
}

// Most records are under 100 bytes; the room is for bursts of stack copies from new processes.
std::uint32_t RingBytes(const CaptureOptions& options) {
  const std::uint64_t per_second = options.frequency * OnlineCpus().size();
  const std::uint64_t wanted = std::max<std::uint64_t>(per_second * (8 << 10), 4 << 20);
  return std::bit_floor(std::min({wanted * 3 / 2, options.memory_budget / 8, 64UL << 20}));
}

std::uint32_t RowArenaBytes(const CaptureOptions& options) {
  if (options.unwind == UnwindMode::kUser) return sizeof(KernelRow) * 2;
  return std::clamp<std::uint64_t>(options.memory_budget / 64, 1 << 20, 64 << 20);
}

// A cgroup's is its id.
std::uint64_t InodeOf(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

Settings SettingsFor(const CaptureOptions& options) {
  const TargetFilter filter = options.target.kind == Target::Kind::kAll ? kFilterNone
                              : IsCgroupV2(options.target)              ? kFilterCgroup
                                                                        : kFilterPids;
  return {.filter = filter,
          .pid_namespace = OwnPidNamespace(),
          .ring_bytes = RingBytes(options),
          .page_size = static_cast<__u32>(getpagesize()),
          .cgroup_id = InodeOf(options.target.cgroup)};
}

Result<> Load(BpfObject& object, const CaptureOptions& options, const Settings& settings) {
  const std::uint32_t scratches = libbpf_num_possible_cpus() * kContextCount;
  object.Resize("scratches", scratches);
  object.Resize("counters", scratches);
  object.Resize("ring", settings.ring_bytes);
  object.Resize("rows", RowArenaBytes(options) / (2 * sizeof(KernelRow)));
  if (settings.filter == kFilterPids) object.Enable("follow_fork");
  PrepareDeadlockCheck(object);
  RETURN_IF_ERROR(object.Load(settings));
  return CheckForDeadlock(object);
}

// Drops the probes for which `step` fails, if the plan can do without their types.
Result<> ApplyOrDrop(Result<> (Probe::*step)(BpfObject&), BpfObject& object, TypePlan& plan,
                     std::vector<std::unique_ptr<Probe>>& probes) {
  for (auto& probe : probes) {
    const Result<> outcome = (*probe.*step)(object);
    std::vector<std::string_view> names;
    for (const ProfileType& type : probe->types()) names.emplace_back(type.name);
    if (const auto dropped = plan.DropIfFailed(names, outcome); !dropped) {
      return Fail(ErrorCode::kNotFound, "{}", dropped.error().message);
    }
    if (!outcome) probe.reset();
  }
  std::erase(probes, nullptr);
  return {};
}

}  // namespace

Result<Sampler> OpenBpfSampler(const CaptureOptions& options, TypePlan& plan) {
  RETURN_IF_ERROR(CheckBpfSupport());
  ASSIGN_OR_RETURN(auto opened, BpfObject::Open());
  const auto ring = std::make_shared<BpfRing>(std::move(opened));
  BpfObject& object = ring->object();
  std::vector<std::unique_ptr<Probe>> probes;
  if (object.is_basic()) RETURN_IF_ERROR(LeaveOutNewerTypes(plan));
  for (const auto make : kProbeMakers) {
    if (object.is_basic() && std::ranges::count(kBasicProbeMakers, make) == 0) continue;
    if (auto probe = make(options, plan)) probes.push_back(std::move(probe));
  }
  const Settings settings = SettingsFor(options);
  RETURN_IF_ERROR(ApplyOrDrop(&Probe::Prepare, object, plan, probes));
  RETURN_IF_ERROR(Load(object, options, settings));
  RETURN_IF_ERROR(ring->Open(options.target, settings));
  RETURN_IF_ERROR(ApplyOrDrop(&Probe::Attach, object, plan, probes));

  Sampler sampler{.buffers = {ring}, .bpf = &object};
  for (auto& probe : probes) {
    ring->AddProbe(*probe);
    sampler.sources.push_back(std::move(probe));
  }
  return sampler;
}

}  // namespace pilotlight
