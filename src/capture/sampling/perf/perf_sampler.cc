#include "capture/sampling/perf/perf_sampler.h"

#include <bit>
#include <cmath>
#include <random>

#include "base/bytes.h"

#include "base/proc_fs.h"
#include "capture/sampling/perf/perf_stream.h"

namespace pilotlight {
namespace {

constexpr std::uint32_t kStackBytes = 60 << 10;  // A whole record must stay under 64 KiB.
constexpr std::uint64_t kFaultPeriod = 101;
constexpr std::uint64_t kLinkRegisterMask = 1 << 30;

// An inherited event cannot change its period, and a new task starts with a full one. So we tick
// faster than asked, at a rate that no program is likely to share, and keep a random part.
double TickRate(const CaptureOptions& options) {
  std::random_device random;
  const double factor = options.target.kind == Target::Kind::kCommand ? 10 : 3;
  const double rate =
      std::max<double>(options.frequency, std::min(options.frequency * factor, 1e3));
  return rate * std::uniform_real_distribution(1.01, 1.07)(random);
}

}  // namespace

perf_event_attr SamplingAttributes(const EventKind& kind, PerfRights rights) {
  perf_event_attr attributes = kind.Attributes();
  attributes.exclude_kernel = rights == PerfRights::kOwnUserCode;
  attributes.exclude_idle = rights == PerfRights::kEverything && !kind.is_hardware();
  attributes.exclude_callchain_user = 1;
  attributes.exclude_callchain_kernel = attributes.exclude_kernel;
  attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
                           PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attributes.sample_regs_user = PerfRegisterMask();
  attributes.sample_stack_user = kStackBytes;
  if (kHostMachine == Machine::kArm64 && !attributes.exclude_kernel) {
    attributes.sample_type |= PERF_SAMPLE_REGS_INTR;
    attributes.sample_regs_intr = kLinkRegisterMask;
  }
  return attributes;
}

std::shared_ptr<RawStack> ParseStack(ByteReader& reader) {
  auto stack = std::make_shared<RawStack>();
  for (auto count = reader.Fixed<std::uint64_t>(); count > 0 && reader.ok(); --count) {
    const auto address = reader.Fixed<std::uint64_t>();
    if (address < PERF_CONTEXT_MAX) stack->kernel.push_back(address);
  }
  const auto abi = reader.Fixed<std::uint64_t>();
  if (abi == PERF_SAMPLE_REGS_ABI_NONE) return stack;
  if (abi != PERF_SAMPLE_REGS_ABI_64) {
    stack->cut = Cut::kNoUnwindInfo;
    return stack;
  }
  std::vector<std::uint64_t> registers(std::popcount(PerfRegisterMask()));
  for (std::uint64_t& value : registers) value = reader.Fixed<std::uint64_t>();
  const std::string_view room = reader.Take(reader.Fixed<std::uint64_t>());
  const std::string_view used = room.substr(0, reader.Fixed<std::uint64_t>());
  if (used.empty() && !stack->kernel.empty()) return stack;  // Inside exec or exit.

  stack->rest = std::make_unique<RawStack::Unfinished>();
  stack->rest->state = StateFromPerfRegisters(PerfRegisterMask(), registers);
  stack->rest->copy.Append({stack->rest->state.sp}, used);
  stack->rest->copy.truncated = used.size() == room.size();
  return stack;
}

namespace {

// One perf event, with its own rings. It ticks `oversampling` times as often as samples are wanted.
class PerfSource final : public EventSource, public SampleBuffer {
 public:
  PerfSource(ProfileType type, PerfStream stream, const perf_event_attr& attributes,
             double oversampling)
      : EventSource({std::move(type)}),
        stream_(std::move(stream)),
        period_(attributes.freq ? 0 : attributes.sample_period),
        oversampling_(oversampling),
        ends_with_link_register_(attributes.sample_regs_intr != 0) {}

  void SetRate(double share) override { share_ = share; }
  Result<> AddCpu(int cpu) override { return stream_.AddCpu(cpu); }
  Instant Maintain(Instant now) override {
    stream_.Sweep();
    return now + 10s;
  }
  void Stop(std::vector<RawSample>&) override { stream_.Stop(); }

  std::vector<int> descriptors() const override { return stream_.descriptors(); }
  void Drain(std::vector<RawSample>& samples) override {
    stream_.Drain([&](const perf_event_header& header, std::string_view body) {
      ByteReader reader(body);
      if (header.type == PERF_RECORD_SAMPLE) Read(reader, samples);
      if (header.type != PERF_RECORD_LOST) return;
      reader.Fixed<std::uint64_t>();  // The event's id.
      lost_ += std::llround(reader.Fixed<std::uint64_t>() / ticks_per_sample());
    });
  }
  void TakeLost(CountsByType& lost) override {
    if (lost_ != 0) lost[types().front().name] += std::exchange(lost_, 0);
  }
  Result<> Follow(int pid) override { return stream_.Follow(pid); }

 private:
  double ticks_per_sample() const { return oversampling_ / share_; }

  void Read(ByteReader& reader, std::vector<RawSample>& samples) {
    // Random gaps, rather than a coin for each tick, keep the total steady.

    if (--until_kept_ > 0) return;
    until_kept_ += std::uniform_real_distribution(1.0, 2 * ticks_per_sample() - 1)(random_);

    RawSample sample{.type = types().front().name};
    sample.pid = reader.Fixed<std::int32_t>();
    sample.tid = reader.Fixed<std::int32_t>();
    sample.time = InstantFromNanos(reader.Fixed<std::uint64_t>());
    const std::uint64_t period = period_ != 0 ? period_ : reader.Fixed<std::uint64_t>();
    sample.value = Value::Sampled(std::llround(period * ticks_per_sample()));
    if (sample.pid <= 0) return;
    const std::string_view fields = reader.rest();
    sample.stack = ParseStack(reader);
    if (ends_with_link_register_) {
      ByteReader last(fields.substr(fields.size() - sizeof(std::uint64_t)));
      sample.stack->kernel_link_register = last.Fixed<std::uint64_t>();
    }
    samples.push_back(std::move(sample));
  }

  PerfStream stream_;
  std::uint64_t period_;  // Zero if each sample says.
  double oversampling_;
  bool ends_with_link_register_;
  double share_ = 1;
  double until_kept_ = 0;
  std::uint64_t lost_ = 0;
  std::mt19937_64 random_{std::random_device()()};
};

// `rate` is the expected number of ticks a second.
Result<> AddSource(ProfileType type, const perf_event_attr& attributes, double oversampling,
                   double rate, PerfRights rights, Sampler& sampler) {
  // Room for a tenth of a second, within what is fair to lock on a machine with many CPUs.
  const std::size_t limit = std::max<std::size_t>((32 << 20) / OnlineCpus().size(), 512 << 10);
  const std::size_t ring_bytes =
      std::bit_floor(std::clamp<std::size_t>(rate / 10 * 2 * kStackBytes, 512 << 10, limit));
  ASSIGN_OR_RETURN(PerfStream stream,
                   PerfStream::Open(attributes, PerfStream::ScopeFor(rights), ring_bytes, false));
  const auto source =
      std::make_shared<PerfSource>(std::move(type), std::move(stream), attributes, oversampling);
  sampler.buffers.push_back(source);
  sampler.sources.push_back(source);
  return {};
}

Result<> AddClock(const CaptureOptions& options, PerfRights rights, Sampler& sampler) {
  // Per CPU or per task, either way it counts nanoseconds.
  perf_event_attr attributes =
      SamplingAttributes(rights == PerfRights::kEverything ? kCpuClock : kTaskClock, rights);
  const double rate = TickRate(options);
  attributes.sample_period = std::llround(1e9 / rate);
  return AddSource(*KnownType("cpu"), attributes, rate / options.frequency, rate, rights, sampler);
}

Result<> AddFaults(PerfRights rights, Sampler& sampler) {
  perf_event_attr attributes = SamplingAttributes(kPageFaults, rights);
  attributes.sample_period = kFaultPeriod;
  return AddSource(*KnownType("faults"), attributes, 1, 1e3, rights, sampler);
}

Result<> AddCounter(const EventKind& kind, int frequency, PerfRights rights, Sampler& sampler) {
  perf_event_attr attributes = SamplingAttributes(kind, rights);
  attributes.sample_type |= PERF_SAMPLE_PERIOD;
  attributes.freq = 1;
  attributes.sample_freq = frequency;
  RETURN_IF_ERROR(ChoosePrecision(kind, attributes, 0, kAnyCpu));
  return AddSource({std::string(kind.name), "count"}, attributes, 1, frequency, rights, sampler);
}

}  // namespace

Result<Sampler> OpenPerfSampler(const CaptureOptions& options, PerfRights rights, TypePlan& plan) {
  // Where `ulimit -l` is small, our rings would leave no room for those of the process events.
  const Result<PerfStream> reserved =
      PerfStream::Open(SamplingAttributes(kNoEvent, rights), PerfStream::ScopeFor(rights),
                       PerfStream::kSmallestRing, false);
  Sampler sampler;
  // First, before the others take what memory may be locked.
  RETURN_IF_ERROR(
      plan.DropIfFailed(kHeapTypes, AddHeapBreakpoints(options, rights, plan, sampler)));
  if (plan.Wants("cpu")) RETURN_IF_ERROR(AddClock(options, rights, sampler));
  if (plan.Wants("faults"))
    RETURN_IF_ERROR(plan.DropIfFailed({"faults"}, AddFaults(rights, sampler)));
  for (const EventKind& kind : plan.hardware_events()) {
    RETURN_IF_ERROR(AddCounter(kind, options.frequency, rights, sampler));
  }
  return sampler;
}

}  // namespace pilotlight
