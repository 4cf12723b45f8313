#include "capture/sampling/bpf/waits/wait_sample_builder.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace pilotlight {
namespace {

// By Stream.
constexpr std::array<std::string_view, kStreamSpin + 1> kWaitLabels{
    "other", "lock", "disk", "network", "sleep", "idle", "other", "lock"};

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

void AddSample(std::string_view type, Interval interval, RawSample sample,
               std::vector<RawSample>& samples) {
  if (interval.factor == 0 || interval.length == Duration::zero()) return;
  sample.type = type;
  sample.earlier = interval.ended_ago + interval.length;
  sample.span = interval.length;
  sample.value =
      Value::Sampled(std::llround(interval.factor * sample.span.count()), 1 / interval.factor);
  samples.push_back(std::move(sample));
}

double Ratio(std::uint64_t weight, std::uint64_t amount) {
  return amount == 0 ? 0 : static_cast<double>(weight) / static_cast<double>(amount);
}

}  // namespace

void WaitSampleBuilder::AddHolder(int waiter_tid, RawSample holder) {
  holders_[waiter_tid] = std::move(holder);
}

void WaitSampleBuilder::AddWait(const WaitDetails& details, std::uint64_t weight, bool ended,
                                const RawSample& sample, std::vector<RawSample>& samples) {
  const Duration blocked(details.blocked);
  const Duration runnable(details.runnable);

  if (types_.runqueue) {
    const double factor = Ratio(details.runnable_weight, details.runnable);
    RawSample queued = sample;
    queued.wait.reset();
    AddSample("runqueue", {runnable, {}, factor}, std::move(queued), samples);
  }

  RawSample waiting = sample;
  waiting.wait = {
      .label = kWaitLabels.at(details.stream),
      .futex = {details.futex},
      .kernel_lock = KernelLockName(details.flags),
      .is_lock = (details.flags & kWaitCertainLock) != 0 || details.stream == kStreamSpin,
      .target = sample.wait->target,
      .peer = sample.wait->peer,
      .thread_start = sample.wait->thread_start,
      .since = began_.try_emplace(sample.tid, sample.time - blocked - runnable).first->second,
      .ended = ended};
  if (ended) began_.erase(sample.tid);
  const double factor = Ratio(weight, SampledAmount(&details));
  if (types_.offcpu && details.stream != kStreamSpin) {
    AddSample("offcpu", {blocked, runnable, factor}, waiting, samples);
  }
  if (details.futex == 0 && !waiting.wait->is_lock) return;

  // Until it has the lock, which includes the time to get back on a CPU.
  std::vector<RawSample> waits;
  AddSample("lock", {blocked + runnable, {}, factor}, waiting, waits);
  if (types_.lock) samples.insert(samples.end(), waits.begin(), waits.end());
  if (!types_.blame) return;
  if (details.stream == kStreamSpin) return Blame(waits, nullptr, samples);
  const bool is_retried = (details.flags & kWaitRetried) != 0;
  Unblamed& unblamed = is_retried ? retried_ : unblamed_;
  std::ranges::move(waits, std::back_inserter(unblamed[sample.tid]));
  if (!ended) return;
  const auto holder = holders_.extract(sample.tid);
  const bool is_known = holder && (details.flags & kWaitHolderSent) != 0;
  if (is_retried && !is_known) return;
  Blame(unblamed.extract(sample.tid).mapped(), is_known ? &holder.mapped() : nullptr, samples);
}

void WaitSampleBuilder::Blame(const std::vector<RawSample>& waits, const RawSample* holder,
                              std::vector<RawSample>& samples) const {
  for (const RawSample& wait : waits) {
    RawSample blame = holder != nullptr ? *holder : wait;
    blame.type = "lock_blame";
    blame.value = wait.value;
    blame.earlier = blame.time - (wait.time - wait.earlier);
    blame.span = wait.span;
    WaitInfo& info = blame.wait.emplace(*wait.wait);
    info.waiter = wait.stack;
    info.holder_unknown = holder == nullptr;
    info.futex_is_foreign = blame.pid != wait.pid;
    samples.push_back(std::move(blame));
  }
}

void WaitSampleBuilder::BlameUnknownHolder(Instant time, std::vector<RawSample>& samples) {
  const auto give_up = [&](auto& entry) {
    if (!entry.second.empty() && entry.second.front().time >= time) return false;
    Blame(entry.second, nullptr, samples);
    return true;
  };
  std::erase_if(unblamed_, give_up);
  std::erase_if(retried_, give_up);
  std::erase_if(holders_, [time](const auto& entry) { return entry.second.time < time; });
}

}  // namespace pilotlight
