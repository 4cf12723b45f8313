#include "capture/waits/wait_tracker.h"

#include <algorithm>

#include "base/log.h"
#include "base/proc_fs.h"
#include "base/text.h"
#include "capture/model/thread_cpu_time.h"
#include "capture/sampling/bpf/threshold.h"
#include "profile/long_wait.h"

namespace pilotlight {
namespace {

constexpr double kBudgetShare = 0.08;
constexpr double kMaxCpuShare = 0.04;  // Looks hold up the draining of samples.
constexpr double kShortestGap = 0.01;  // In seconds, as are the next.
constexpr double kShortestGapWithinBudget = 0.04;
constexpr double kLongestGap = 0.18;        // Which times a wait of a second to a tenth.
constexpr double kLongestGapInCrowd = 0.5;  // Which still sees it.
constexpr double kGapSpread = 0.4;
constexpr int kReadsPerLook = 3;  // For each four CPUs.
constexpr Duration kReleasesFor = 1s;

std::uint64_t MachineSwitches() {
  const std::string stat = ReadFile("/proc/stat").value_or("");
  const std::size_t line = stat.find("\nctxt ");
  return line == std::string::npos ? 0 : std::strtoull(stat.c_str() + line + 6, nullptr, 10);
}

void Smooth(double& average, Duration cost) {
  average += (ToSeconds(cost) - average) / (average == 0 ? 1 : 8);
}

}  // namespace

WaitTracker::WaitTracker(const CaptureOptions& options, WaitSource& source,
                         const TargetTracker& targets, const ProcessTable& processes,
                         Unwinder& unwinder, std::function<void()> catch_up)
    : source_(source),
      reader_(source.reader()),
      targets_(targets),
      unwinder_(unwinder),
      catch_up_(std::move(catch_up)),
      has_budget_(options.overhead_budget.has_value()),
      cpus_(static_cast<int>(OnlineCpus().size())),
      cpu_share_(
          std::min(options.overhead_budget.value_or(1) * kBudgetShare * cpus_, kMaxCpuShare)),
      policy_(options.overhead_budget, cpus_),
      stacks_(unwinder),
      reporter_(source.wait_types(), StreamRate(options) * ToSeconds(options.batch_length), stacks_,
                processes, unwinder),
      holders_(reader_, threads_, stacks_, ledger_) {}

Instant WaitTracker::Maintain(Instant now) {
  if (source_.follows_switches() && policy_.ShouldDetach(now, source_.SwitchesByCpu())) {
    LogDebug("too many switches to follow each; waits are sampled");
    // A younger wait is left to the looks, so that it stays whole if it becomes a stall.
    source_.LeaveSwitches(now - long_wait::kMinLength);
    estimator_.TakeOver(followed_since_, now - long_wait::kMinLength);
    next_look_ = now;
  }
  if (now < next_look_) return next_look_;
  // With the hooks, a look is only for holders, and they count the waits that may need one.
  const bool has_news = std::exchange(lock_waits_, source_.LockWaits()) != source_.LockWaits();
  if (!source_.follows_switches() || (source_.wait_types().blame && (has_news || any_waiters_))) {
    Look();
  }
  return next_look_ = Monotonic::now() + DrawGap();
}

Duration WaitTracker::DrawGap() {
  const bool is_quiet = source_.follows_switches() && !any_waiters_;
  double gap =
      std::max(look_seconds_ / cpu_share_, has_budget_ ? kShortestGapWithinBudget : kShortestGap);
  gap = std::min(is_quiet ? 3 * gap : gap, kLongestGap) / std::sqrt(pace_);
  // Among thousands of threads, seeing every stall is worth a larger part of the budget.
  const double scan_gap = scan_seconds_ / cpu_share_;
  gap = std::max({gap, std::min(scan_gap / 2, kLongestGapInCrowd), scan_gap / 6});
  // Finding holders can take long too, as among hundreds of Python's threads.
  gap = std::max(gap, (look_seconds_ - scan_seconds_) / kMaxCpuShare);
  // At random, so that no periodic job stays in step.
  gap *= std::uniform_real_distribution(1 - kGapSpread, 1 + kGapSpread)(random_);
  return Duration(std::llround(gap * 1e9));
}

void WaitTracker::Look() {
  catch_up_();
  stacks_.CatchUp();
  const Duration before = ThreadCpuTime();
  const bool estimates = !source_.follows_switches();
  reader_.TakeStates(states_);
  for (const StateSample& state : states_) estimator_.AddState(state);
  const Instant now = Monotonic::now();
  if (estimates) estimator_.BeginLook(now);
  readable_.clear();
  lock_waiters_.clear();
  watched_.clear();
  threads_.Look(
      reader_,
      [&](const ThreadLook& look) {
        if (!targets_.Includes(static_cast<int>(look.pid))) return;
        if (estimates && estimator_.AddLook(look)) watched_.push_back(look.place);
        const bool may_wait = look.sample.state == kThreadBlocked && look.may_be_lock != 0;
        if (may_wait) lock_waiters_.push_back(&look);
        if (may_wait || estimates) readable_.push_back(&look);
      },
      [&](const ThreadLook& look) { estimator_.EndThread(static_cast<int>(look.sample.tid)); });
  reader_.Watch(watched_);
  Smooth(scan_seconds_, ThreadCpuTime() - before);

  any_waiters_ = false;
  if (source_.wait_types().blame) {
    const HolderSampler::Outcome outcome = holders_.Sample(lock_waiters_, now);
    any_waiters_ = outcome.any_waiters;
    if (outcome.needs_releases) releases_until_ = now + kReleasesFor;
    if (estimates) source_.FollowReleases(now < releases_until_);
  }
  ReadStacks(now);
  Smooth(look_seconds_, ThreadCpuTime() - before);
}

void WaitTracker::ReadStacks(Instant now) {
  std::vector<std::pair<double, const ThreadLook*>> needs;
  for (const ThreadLook* look : readable_) {
    if (const double need = stacks_.Need(*look, now); need > 0) needs.emplace_back(need, look);
  }
  // What has no stack at all cannot be reported, so there are more reads while that is so.
  const auto is_urgent = [](const auto& entry) { return entry.first >= WaitStacks::kUrgent; };
  const std::ptrdiff_t usual = kReadsPerLook * std::max(cpus_ / 4, 1) * (has_budget_ ? 1 : 2);
  const auto paced = static_cast<std::ptrdiff_t>(std::ceil(pace_ * usual - 0.5));
  const std::ptrdiff_t count = std::min(
      std::clamp(std::ranges::count_if(needs, is_urgent), paced, 4 * usual), std::ssize(needs));
  std::ranges::partial_sort(needs, needs.begin() + count, std::greater());
  for (const auto& [need, look] : std::span(needs).first(count)) {
    // An earlier one may have been at the same site.
    if (stacks_.Need(*look, now) < need / 2) continue;
    std::optional<ThreadReading> reading = reader_.Read(static_cast<int>(look->sample.tid));
    if (!reading || !reading->sample) continue;
    const SharedSample read = stacks_.Add(std::move(*reading));
    any_waiters_ |=
        read->raw.wait->is_lock || read->raw.stack->rest || !RuntimeLockOf(read->raw).empty();
  }
  if (!source_.follows_switches()) return;
  for (const ThreadLook* look : lock_waiters_) {
    const Duration age = now - InstantFromNanos(look->stopped);
    if (look->stream == kStreamLock || age < WaitEstimator::kMeasuredAge || age > 2s) continue;
    const SharedSample own = stacks_.Own(*look);
    if (own && !RuntimeLockOf(own->raw).empty()) reader_.MarkLockWait(own->raw.tid);
  }
}

bool WaitTracker::Absorb(const AttributedSample& sample) {
  const RawSample& raw = sample.raw;
  if (raw.type == kHolderType) {
    holders_.AddRunning(sample);
    return true;
  }
  if (raw.type == kReleaseType) {
    ledger_.AddRelease(sample);
    return true;
  }
  const bool is_read = raw.type == WaitStacks::kType;
  // A runtime that is polled for waits blames their holders itself.
  const bool is_polled =
      raw.tid == 0 || (!raw.wait && (raw.type == "lock" || raw.type == "offcpu"));
  if (!source_.wait_types().blame || is_polled) return is_read;
  if (raw.type == "lock") ledger_.AddWait(sample);
  // A sum of short waits does not say when they were, but a stack that was read does.
  const bool is_timed = is_read                  ? !source_.follows_switches()
                        : raw.type == "offcpu"   ? !raw.wait->is_sum
                        : raw.type == "runqueue" ? source_.follows_switches()
                                                 : raw.type == "cpu";
  if (is_timed) ledger_.AddActivity(sample);
  return is_read;
}

bool WaitTracker::AnyYoungLockWait(Instant now) const {
  return std::ranges::any_of(lock_waiters_, [now](const ThreadLook* look) {
    const Duration age = now - InstantFromNanos(look->stopped);
    return look->stream == kStreamLock && age > WaitEstimator::kMeasuredAge &&
           age < long_wait::kMinLength;
  });
}

void WaitTracker::Flush(Instant now, bool is_last) {
  if (!source_.follows_switches()) {
    Look();
    const bool attaches =
        !is_last && policy_.ShouldAttach(now, MachineSwitches()) && !AnyYoungLockWait(now);
    reporter_.Report(estimator_.Take(now, is_last || attaches), now, is_last || attaches);
    if (attaches) {
      LogDebug("following each switch again");
      reader_.Watch({});
      followed_since_ = now;
      source_.FollowSwitches();
    }
  }
  stacks_.EndBatch(now);
}

void WaitTracker::Blame(Instant now, bool is_last) {
  // The unwinder can hand a wait back to the ledger, which must not be iterating then.
  std::vector<AttributedSample> blames;
  ledger_.Flush(now, is_last, [&](AttributedSample blame) { blames.push_back(std::move(blame)); });
  for (AttributedSample& blame : blames) unwinder_.Add(std::move(blame), now);
}

}  // namespace pilotlight
