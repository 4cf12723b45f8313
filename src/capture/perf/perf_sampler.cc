#include "capture/perf/perf_sampler.h"

#include <bit>
#include <cmath>
#include <random>

#include "base/bytes.h"
#include "base/log.h"
#include "capture/perf/perf_stream.h"
#include "capture/process/proc_fs.h"

namespace pilotlight {
namespace {

constexpr std::uint32_t kStackBytes = 60 << 10;  // A whole record must stay under 64 KiB.
constexpr std::uint64_t kFaultPeriod = 101;
constexpr std::uint64_t kLinkRegisterMask = 1 << 30;

// An inherited event cannot change its period, and a new task starts with a full one. So we tick
// faster than asked, at a rate that no program is likely to share, and keep a random part.
double TickRate(const CaptureOptions& options, std::mt19937_64& random) {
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

class PerfSampler final : public Sampler {
 public:
  PerfSampler(const CaptureOptions& options, PerfRights rights)
      : options_(options), rights_(rights) {}

  Result<> AddClock() {
    // Per CPU or per task, either way it counts nanoseconds.
    perf_event_attr attributes =
        SamplingAttributes(machine_wide() ? kCpuClock : kTaskClock, rights_);
    const double rate = TickRate(options_, random_);
    attributes.sample_period = std::llround(1e9 / rate);
    return Add(*KnownType("cpu"), attributes, rate / options_.frequency, rate);
  }

  Result<> AddFaults() {
    perf_event_attr attributes = SamplingAttributes(kPageFaults, rights_);
    attributes.sample_period = kFaultPeriod;
    return Add(*KnownType("faults"), attributes, 1, 1e3);
  }

  Result<> AddCounter(const EventKind& kind) {
    perf_event_attr attributes = SamplingAttributes(kind, rights_);
    attributes.sample_type |= PERF_SAMPLE_PERIOD;
    attributes.freq = 1;
    attributes.sample_freq = options_.frequency;
    RETURN_IF_ERROR(ChoosePrecision(kind, attributes, 0, kAnyCpu));
    return Add({std::string(kind.name), "count"}, attributes, 1, options_.frequency);
  }

  std::vector<ProfileType> types() const override {
    std::vector<ProfileType> all;
    all.reserve(events_.size());
    for (const auto& event : events_) all.push_back(event->type);
    return all;
  }

  std::vector<int> descriptors() const override {
    std::vector<int> fds;
    for (const auto& event : events_) {
      std::ranges::copy(event->stream.descriptors(), std::back_inserter(fds));
    }
    return fds;
  }

  void Drain(std::vector<RawSample>& samples) override {
    for (const auto& event : events_) {
      event->stream.Drain([&](const perf_event_header& header, std::string_view body) {
        ByteReader reader(body);
        if (header.type == PERF_RECORD_SAMPLE) Read(*event, reader, samples);
        if (header.type != PERF_RECORD_LOST) return;
        reader.Fixed<std::uint64_t>();  // The event's id.
        lost_[event->type.name] += std::llround(reader.Fixed<std::uint64_t>() / Thinning(*event));
      });
    }
  }

  void Flush(Instant, std::vector<RawSample>&) override {}

  Instant Maintain(Instant now) override {
    for (const auto& event : events_) event->stream.Sweep();
    return now + 10s;
  }

  Result<> Follow(int pid) override {
    for (const auto& event : events_) RETURN_IF_ERROR(event->stream.Follow(pid));
    return {};
  }

  Result<> AddCpu(int cpu) override {
    for (const auto& event : events_) RETURN_IF_ERROR(event->stream.AddCpu(cpu));
    return {};
  }

  void SetRate(double share) override { share_ = share; }
  void Stop() override {
    for (const auto& event : events_) event->stream.Stop();
  }
  std::map<std::string, std::uint64_t> TakeLost() override { return std::exchange(lost_, {}); }
  Duration kernel_time() const override { return {}; }
  bool uses_bpf() const override { return false; }
  KernelTables* tables() override { return nullptr; }

 private:
  struct Event {
    ProfileType type;
    PerfStream stream;
    std::uint64_t period;  // Zero if each sample says.
    double oversampling;
    bool ends_with_link_register;
    double until_kept = 0;
  };

  bool machine_wide() const { return rights_ == PerfRights::kEverything; }
  double Thinning(const Event& event) const { return event.oversampling / share_; }

  Result<> Add(ProfileType type, const perf_event_attr& attributes, double oversampling,
               double rate) {
    // Room for a tenth of a second, within what is fair to lock on a machine with many CPUs.
    const std::size_t most = std::max<std::size_t>((32 << 20) / OnlineCpus().size(), 512 << 10);
    const std::size_t ring_bytes =
        std::bit_floor(std::clamp<std::size_t>(rate / 10 * 2 * kStackBytes, 512 << 10, most));
    const auto scope = machine_wide() ? PerfStream::Scope::kMachine : PerfStream::Scope::kTasks;
    ASSIGN_OR_RETURN(PerfStream stream, PerfStream::Open(attributes, scope, ring_bytes, false));
    events_.push_back(std::make_unique<Event>(std::move(type), std::move(stream),
                                              attributes.freq ? 0 : attributes.sample_period,
                                              oversampling, attributes.sample_regs_intr != 0));
    return {};
  }

  void Read(Event& event, ByteReader& reader, std::vector<RawSample>& samples) {
    // Random gaps, rather than a coin for each tick, keep the total steady.
    const double thinning = Thinning(event);
    if (--event.until_kept > 0) return;
    event.until_kept += std::uniform_real_distribution(1.0, 2 * thinning - 1)(random_);

    RawSample sample{.type = event.type.name};
    sample.pid = reader.Fixed<std::int32_t>();
    sample.tid = reader.Fixed<std::int32_t>();
    sample.time = InstantFromNanos(reader.Fixed<std::uint64_t>());
    const std::uint64_t period = event.period != 0 ? event.period : reader.Fixed<std::uint64_t>();
    sample.value = Value::Sampled(std::llround(period * thinning));
    if (sample.pid <= 0) return;
    const std::string_view fields = reader.rest();
    sample.stack = ParseStack(reader);
    if (event.ends_with_link_register) {
      ByteReader last(fields.substr(fields.size() - sizeof(std::uint64_t)));
      sample.stack->kernel_link_register = last.Fixed<std::uint64_t>();
    }
    samples.push_back(std::move(sample));
  }

  CaptureOptions options_;
  PerfRights rights_;
  std::mt19937_64 random_{std::random_device()()};
  std::vector<std::unique_ptr<Event>> events_;
  double share_ = 1;
  std::map<std::string, std::uint64_t> lost_;
};

}  // namespace

Result<std::unique_ptr<Sampler>> OpenPerfSampler(const CaptureOptions& options, PerfRights rights,
                                                 TypePlan& plan) {
  auto sampler = std::make_unique<PerfSampler>(options, rights);
  if (plan.Wants("cpu")) RETURN_IF_ERROR(sampler->AddClock());
  if (plan.Wants("faults")) RETURN_IF_ERROR(plan.Excuse({"faults"}, sampler->AddFaults()));
  for (const EventKind& kind : plan.hardware_events()) RETURN_IF_ERROR(sampler->AddCounter(kind));
  return sampler;
}

}  // namespace pilotlight
