#include <linux/hw_breakpoint.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>

#include "base/bytes.h"
#include "capture/heap/heap_library.h"
#include "capture/heap/heap_sources.h"
#include "capture/perf/perf_sampler.h"
#include "capture/perf/perf_stream.h"
#include "capture/process/proc_fs.h"

namespace pilotlight {
namespace {

// DWARF's numbers for the registers that hold a call's first four arguments.
#ifdef __aarch64__
constexpr std::array kArguments{0, 1, 2, 3};
constexpr int kBreakpointLength = HW_BREAKPOINT_LEN_4;
#else
constexpr std::array kArguments{5, 4, 1, 2};
constexpr int kBreakpointLength = sizeof(long);
#endif

perf_event_attr BreakpointAttributes(std::uint64_t doorbell) {
  perf_event_attr attributes =
      SamplingAttributes({"breakpoint", PERF_TYPE_BREAKPOINT}, PerfRights::kOwnUserCode);
  attributes.bp_type = HW_BREAKPOINT_X;  // Watching data would slow the whole program.
  attributes.bp_addr = doorbell;
  attributes.bp_len = kBreakpointLength;
  attributes.sample_period = 1;
  if (doorbell == heap::kShallowDoorbell) attributes.sample_stack_user = heap::kShallowStack;
  return attributes;
}

Result<> Watch(PerfStream& stream, int pid) {
  RETURN_IF_ERROR(stream.Follow(pid, BreakpointAttributes(heap::kDoorbell)));
  return stream.Follow(pid, BreakpointAttributes(heap::kShallowDoorbell));
}

// Does what the doorbell's one instruction will, so that the walk starts in the library proper.
void Return(RawStack::Unfinished& walk) {
#ifdef __aarch64__
  constexpr int kLinkRegister = 30;
  walk.state.pc = walk.state.registers[kLinkRegister];
#else
  walk.state.pc = walk.copy.Read({walk.state.sp}).value_or(0);
  walk.state.sp += sizeof walk.state.pc;
#endif
  walk.state.origin = kFrameCalled;
}

std::optional<RawSample> ParseAllocation(ByteReader& reader) {
  RawSample sample;
  sample.pid = reader.Fixed<std::int32_t>();
  sample.tid = reader.Fixed<std::int32_t>();
  sample.time = InstantFromNanos(reader.Fixed<std::uint64_t>());
  sample.stack = ParseStack(reader);
  if (sample.pid <= 0 || !sample.stack->rest) return std::nullopt;
  const auto argument = [&](int position) -> std::uint64_t {
    return sample.stack->rest->state.registers[kArguments[position]];
  };
  sample.allocation = {{argument(0), argument(1), static_cast<std::uint32_t>(argument(2)),
                        static_cast<std::uint32_t>(argument(3))}};
  Return(*sample.stack->rest);
  return sample;
}

// A breakpoint makes a task's context switches dearer, so only those with the library get one.
class BreakpointSampler final : public Sampler {
 public:
  BreakpointSampler(std::unique_ptr<Sampler> rest, PerfStream stream,
                    std::vector<ProfileType> types, bool follows_command)
      : rest_(std::move(rest)),
        stream_(std::move(stream)),
        types_(std::move(types)),
        follows_command_(follows_command) {}

  std::vector<ProfileType> types() const override {
    std::vector<ProfileType> all = rest_->types();
    all.insert(all.end(), types_.begin(), types_.end());
    return all;
  }

  std::vector<int> descriptors() const override {
    std::vector<int> fds = rest_->descriptors();
    std::ranges::copy(stream_.descriptors(), std::back_inserter(fds));
    return fds;
  }

  void Drain(std::vector<RawSample>& samples) override {
    rest_->Drain(samples);
    stream_.Drain([&](const perf_event_header& header, std::string_view body) {
      ByteReader reader(body);
      if (header.type == PERF_RECORD_LOST) {
        reader.Fixed<std::uint64_t>();  // The event's id.
        lost_ += reader.Fixed<std::uint64_t>();
      } else if (header.type == PERF_RECORD_SAMPLE) {
        if (auto sample = ParseAllocation(reader)) samples.push_back(std::move(*sample));
      }
    });
  }

  Result<> WatchHeap(const HeapUser& user) override {
    if (follows_command_ || user.pid == 0 || user.watched_before) return {};
    return Watch(stream_, user.pid);
  }

  void Stop() override {
    rest_->Stop();
    stream_.Stop();
  }

  std::map<std::string, std::uint64_t> TakeLost() override {
    stream_.Sweep();
    auto lost = rest_->TakeLost();
    if (lost_ != 0) lost["alloc"] += std::exchange(lost_, 0);
    return lost;
  }

  void Flush(Instant now, std::vector<RawSample>& samples) override { rest_->Flush(now, samples); }
  void Conclude(Instant now, std::vector<RawSample>& samples) override {
    rest_->Conclude(now, samples);
  }
  Instant Maintain(Instant now) override { return rest_->Maintain(now); }
  Result<> Follow(int pid) override { return rest_->Follow(pid); }
  Result<> AddCpu(int cpu) override { return rest_->AddCpu(cpu); }
  bool uses_bpf() const override { return rest_->uses_bpf(); }
  void SetRate(double share) override { rest_->SetRate(share); }
  Duration kernel_time() const override { return rest_->kernel_time(); }
  KernelTables* tables() override { return rest_->tables(); }

 private:
  std::unique_ptr<Sampler> rest_;
  PerfStream stream_;
  std::vector<ProfileType> types_;
  bool follows_command_;
  std::uint64_t lost_ = 0;
};

// Allocations come in bursts, so they get half of the memory that we may lock.
std::size_t RingBytes(PerfRights rights) {
  rlimit locked{.rlim_cur = RLIM_INFINITY};
  if (rights != PerfRights::kEverything) getrlimit(RLIMIT_MEMLOCK, &locked);
  const std::size_t total = std::min<rlim_t>(locked.rlim_cur / 2, 32 << 20);
  return std::bit_floor(std::max<std::size_t>(total / OnlineCpus().size(), 128 << 10));
}

Result<PerfStream> OpenBreakpoint(const Target& target, PerfRights rights) {
  const perf_event_attr attributes = BreakpointAttributes(heap::kDoorbell);
  if (!OpenPerfEvent(attributes, 0, kAnyCpu)) {
    return Fail("this machine offers no hardware breakpoint; run it with sudo, or use -t faults");
  }
  ASSIGN_OR_RETURN(PerfStream stream, PerfStream::Open(attributes, PerfStream::Scope::kTasks,
                                                       RingBytes(rights), /*eager=*/false));
  if (target.kind == Target::Kind::kCommand) RETURN_IF_ERROR(Watch(stream, target.pids.front()));
  return stream;
}

}  // namespace

Result<std::unique_ptr<Sampler>> OpenPerfSamplerWithHeap(const CaptureOptions& options,
                                                         PerfRights rights, TypePlan& plan) {
  std::vector<ProfileType> types = PlannedHeapTypes(plan);
  if (types.empty()) return OpenPerfSampler(options, rights, plan);
  auto stream = OpenBreakpoint(options.target, rights);  // Before the others take what is left.
  if (!stream) RETURN_IF_ERROR(plan.Excuse(kHeapTypes, Fail(stream.error())));
  ASSIGN_OR_RETURN(auto rest, OpenPerfSampler(options, rights, plan));
  if (!stream) return rest;
  return std::make_unique<BreakpointSampler>(std::move(rest), std::move(*stream), std::move(types),
                                             options.target.kind == Target::Kind::kCommand);
}

}  // namespace pilotlight
