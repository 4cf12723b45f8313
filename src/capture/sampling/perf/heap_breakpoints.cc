#include <linux/hw_breakpoint.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>

#include "base/bytes.h"

#include "base/proc_fs.h"
#include "capture/sampling/heap_source.h"
#include "capture/sampling/perf/perf_sampler.h"
#include "capture/sampling/perf/perf_stream.h"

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

perf_event_attr BreakpointAttributes(std::uint64_t address) {
  perf_event_attr attributes =
      SamplingAttributes({"breakpoint", PERF_TYPE_BREAKPOINT}, PerfRights::kOwnUserCode);
  attributes.bp_type = HW_BREAKPOINT_X;  // Watching data would slow the whole program.
  attributes.bp_addr = address;
  attributes.bp_len = kBreakpointLength;
  attributes.sample_period = 1;
  if (address == heap::kShallowBreakpointAddress)
    attributes.sample_stack_user = heap::kShallowStack;
  return attributes;
}

Result<> Watch(PerfStream& stream, int pid) {
  RETURN_IF_ERROR(stream.Follow(pid, BreakpointAttributes(heap::kBreakpointAddress)));
  return stream.Follow(pid, BreakpointAttributes(heap::kShallowBreakpointAddress));
}

// Emulates the return instruction at the breakpoint, so that the walk starts in the library proper.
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
class BreakpointSource final : public EventSource, public SampleBuffer, public HeapSource {
 public:
  BreakpointSource(std::vector<ProfileType> types, PerfStream stream, bool follows_command)
      : EventSource(std::move(types)),
        stream_(std::move(stream)),
        follows_command_(follows_command) {}

  std::vector<int> descriptors() const override { return stream_.descriptors(); }

  void Drain(std::vector<RawSample>& samples) override {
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

  Result<> WatchHeap(const HeapWatch& user) override {
    if (follows_command_ || user.pid == 0 || user.watched_before) return {};
    return Watch(stream_, user.pid);
  }

  void TakeLost(CountsByType& lost) override {
    if (lost_ != 0) lost["alloc"] += std::exchange(lost_, 0);
  }

  void Flush(Instant, std::vector<RawSample>&) override { stream_.Sweep(); }
  void Stop(std::vector<RawSample>&) override { stream_.Stop(); }

 private:
  PerfStream stream_;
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

}  // namespace

Result<> AddHeapBreakpoints(const CaptureOptions& options, PerfRights rights, const TypePlan& plan,
                            Sampler& sampler) {
  std::vector<ProfileType> types = PlannedHeapTypes(plan);
  if (types.empty()) return {};
  const perf_event_attr attributes = BreakpointAttributes(heap::kBreakpointAddress);
  if (!OpenPerfEvent(attributes, 0, kAnyCpu)) {
    return Fail("this machine offers no hardware breakpoint; run it with sudo, or use -t faults");
  }
  ASSIGN_OR_RETURN(PerfStream stream, PerfStream::Open(attributes, PerfStream::Scope::kTasks,
                                                       RingBytes(rights), /*eager=*/false));
  const bool is_command = options.target.kind == Target::Kind::kCommand;
  if (is_command) RETURN_IF_ERROR(Watch(stream, options.target.pids.front()));
  const auto source =
      std::make_shared<BreakpointSource>(std::move(types), std::move(stream), is_command);
  sampler.buffers.push_back(source);
  sampler.sources.push_back(source);
  return {};
}

}  // namespace pilotlight
