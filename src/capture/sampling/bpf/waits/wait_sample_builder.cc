#include "capture/sampling/bpf/waits/wait_sample_builder.h"

#include <array>
#include <cmath>

#include "profile/long_wait.h"

namespace pilotlight {
namespace {

// By Stream.
constexpr std::array<std::string_view, kStreamSpin + 1> kWaitLabels{
    "other", "lock", "disk", "network", "sleep", "idle", "other", "idle", "lock"};

// A kernel lock's address is never stored, so it is named by its kind.
std::string_view KernelLockName(std::uint32_t flags) {
  return (flags & kWaitMmapLock) != 0         ? "mmap_lock"
         : (flags & kWaitKernelRwsem) != 0    ? "[kernel rwsem]"
         : (flags & kWaitKernelMutex) != 0    ? "[kernel mutex]"
         : (flags & kWaitKernelSpinlock) != 0 ? "[kernel spinlock]"
                                              : "";
}

// The `length` of time that ends `ended_ago` before the sample's, which weighs `factor` times that.
struct Interval {
  Duration length;
  Duration ended_ago;
  double factor;
};

void AddSample(std::string_view type, Interval interval, const RawSample& like,
               std::vector<RawSample>& samples) {
  if (interval.factor == 0 || interval.length == Duration::zero()) return;
  RawSample& sample = samples.emplace_back(like);
  sample.type = type;
  sample.earlier = interval.ended_ago + interval.length;
  sample.span = interval.length;
  sample.value =
      Value::Sampled(std::llround(interval.factor * sample.span.count()), 1 / interval.factor);
  if (type == "runqueue") {
    sample.wait.reset();
  } else {
    MarkLength(sample.time - interval.ended_ago - sample.wait->since, sample);
  }
}

double Ratio(std::uint64_t weight, std::uint64_t amount) {
  return amount == 0 ? 0 : static_cast<double>(weight) / static_cast<double>(amount);
}

}  // namespace

WaitInfo WaitInfoOf(const WaitDetails& details, WaitSubjects& subjects) {
  WaitInfo info{
      .label = kWaitLabels.at(details.stream),
      .futex = {details.futex},
      .kernel_lock = KernelLockName(details.flags),
      .is_lock = (details.flags & kWaitCertainLock) != 0 || details.stream == kStreamSpin};
  subjects.Describe(details.subject, info);
  return info;
}

void MarkLength(Duration length, RawSample& sample) {
  if (length < long_wait::kMinBrief) return;
  const bool is_first = sample.time - sample.earlier <= sample.wait->since;
  sample.labels.emplace_back(long_wait::kLabel, length < long_wait::kMinLength ? long_wait::kBrief
                                                : is_first                     ? long_wait::kStart
                                                           : long_wait::kContinued);
}

void AddWaitSamples(WaitTypes types, const WaitDetails& details, std::uint64_t weight,
                    const RawSample& sample, std::vector<RawSample>& samples) {
  const Duration blocked(details.blocked);
  const Duration runnable(details.runnable);
  if (types.runqueue) {
    const double factor = Ratio(details.runnable_weight, details.runnable);
    AddSample("runqueue", {runnable, {}, factor}, sample, samples);
  }
  const double factor = Ratio(weight, SampledAmount(&details));
  if (types.offcpu && details.stream != kStreamSpin) {
    AddSample("offcpu", {blocked, runnable, factor}, sample, samples);
  }
  // Until it has the lock, which includes the time to get back on a CPU.
  if (types.lock && (details.futex != 0 || sample.wait->is_lock)) {
    AddSample("lock", {blocked + runnable, {}, factor}, sample, samples);
  }
}

}  // namespace pilotlight
