#include "capture/waits/wait_reporter.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "capture/waits/stack_identity.h"
#include "profile/long_wait.h"

namespace pilotlight {
namespace {

constexpr Duration kStackTimeout = 12s;
constexpr std::size_t kMaxWithoutStack = 4096;

double SumOf(const Value& value) { return static_cast<double>(value.sum); }

// Each has a limit of its own, so that thousands of resting threads crowd out nothing else. Empty
// for the waits that are all kept.
std::string_view KindOf(const WaitEstimate& estimate, const RawSample& read) {
  if (estimate.is_runnable) return "runnable";
  if (read.wait->label == "lock" || !RuntimeLockOf(read).empty()) {
    return estimate.length >= Duration(kAlwaysKeptLockWait) ? "" : "lock";
  }
  const bool is_resting = read.wait->label == "idle" && estimate.length >= long_wait::kMinLength;
  return is_resting ? "resting" : read.wait->label;
}

}  // namespace

void WaitReporter::Report(std::vector<WaitEstimate> estimates, Instant now, bool is_last) {
  std::ranges::move(std::exchange(without_stack_, {}), std::back_inserter(estimates));
  std::map<std::string_view, std::vector<Part>> kinds;
  std::vector<Part> parts;
  for (const WaitEstimate& estimate : estimates) {
    if (estimate.is_runnable && !types_.runqueue && !types_.lock) continue;
    WaitStacks::Found found = stacks_.Find(estimate);
    if (found.stacks.empty()) {
      const auto process = processes_.all().find(estimate.pid);
      if (process == processes_.all().end()) continue;
      if (!is_last && !process->second->exited && now - estimate.end < kStackTimeout &&
          without_stack_.size() < kMaxWithoutStack) {
        without_stack_.push_back(estimate);
        continue;
      }
      found = {{Placeholder(estimate, now)}, true};
    }
    parts.clear();
    Split(estimate, found, parts);
    for (Part& part : parts) kinds[KindOf(estimate, part.stack->raw)].push_back(std::move(part));
  }
  for (auto& [kind, of_kind] : kinds) {
    if (!kind.empty()) Thin(of_kind);
    for (const Part& part : of_kind) Emit(part, now);
  }
}

void WaitReporter::Split(const WaitEstimate& estimate, const WaitStacks::Found& found,
                         std::vector<Part>& parts) {
  // One wait stays whole.
  if (found.is_sure || estimate.switches) {
    Value value = estimate.value;
    if (!found.is_sure) value.variance += SumOf(value) * SumOf(value);
    parts.push_back({&estimate, found.stacks.back(), value});
    return;
  }
  std::map<std::pair<std::uint64_t, std::string_view>, std::pair<SharedSample, double>> distinct;
  for (const SharedSample& read : found.stacks) {
    auto& [stack, reads] = distinct[{HashOfUserStack(*read->raw.stack), read->raw.wait->peer}];
    stack = read;
    ++reads;
  }
  const auto all = static_cast<double>(found.stacks.size());
  for (const auto& [stack, reads] : std::views::values(distinct)) {
    const double share = reads / all;
    const double sum = share * SumOf(estimate.value);
    const double variance =
        share * estimate.value.variance + sum * sum / reads * (1 - reads / (all + 1));
    parts.push_back(
        {&estimate, stack, {std::llround(sum), static_cast<std::uint64_t>(reads), variance}});
  }
}

SharedSample WaitReporter::Placeholder(const WaitEstimate& estimate, Instant now) {
  RawSample raw{.time = now,
                .pid = estimate.pid,
                .tid = estimate.tid,
                .thread_name = estimate.thread_name,
                .stack = std::make_shared<RawStack>(),
                .wait = WaitInfo{.label = "other"}};
  raw.stack->placeholder = "[short waits]";
  return std::make_shared<const AttributedSample>(unwinder_.Attribute(std::move(raw), now));
}

// As the kernel samples by size: what reaches a threshold is kept, and the rest in proportion.
void WaitReporter::Thin(std::vector<Part>& parts) {
  if (static_cast<double>(parts.size()) <= max_samples_) return;
  const auto expected = [&parts](double threshold) {
    double count = 0;
    for (const Part& part : parts) count += std::min(SumOf(part.value) / threshold, 1.0);
    return count;
  };
  double threshold = 1e6;
  while (expected(threshold) > max_samples_) threshold *= 2;
  double until_sample = std::uniform_real_distribution(0.0, threshold)(random_);
  std::vector<Part> kept;
  for (Part& part : parts) {
    const double amount = SumOf(part.value);
    if (amount < threshold) {
      until_sample -= amount;
      if (until_sample > 0) continue;
      until_sample += threshold;
      const double chance = amount / threshold;
      const double own_variance = part.value.variance / (chance * chance);
      part.value = Value::Sampled(std::llround(threshold), chance);
      part.value.variance += own_variance * chance;
    }
    kept.push_back(std::move(part));
  }
  parts = std::move(kept);
}

void WaitReporter::Emit(const Part& part, Instant now) {
  const WaitEstimate& estimate = *part.estimate;
  AttributedSample sample = *part.stack;
  RawSample& raw = sample.raw;
  raw.tid = estimate.tid;
  raw.thread_name = estimate.thread_name;
  raw.time = estimate.end;
  raw.earlier = raw.span = estimate.end - estimate.start;
  raw.value = part.value;
  WaitInfo& wait = *raw.wait;
  if (estimate.mutex != 0 && wait.futex != RuntimeAddress{}) wait.futex = {estimate.mutex};
  wait.since = estimate.since;
  wait.thread_start = estimate.born;
  wait.ended = estimate.ended;
  wait.is_sum = !estimate.switches;
  if (!estimate.is_runnable) MarkLength(estimate.length, raw);

  const auto add = [&](std::string_view type) {
    raw.type = type;
    unwinder_.Add(sample, now);
  };
  // Waiting for a lock includes the time to get back on a CPU.
  if (types_.lock && (wait.is_lock || wait.futex != RuntimeAddress{})) add("lock");
  if (estimate.is_runnable) raw.wait.reset();
  if (estimate.is_runnable ? types_.runqueue : types_.offcpu) {
    add(estimate.is_runnable ? "runqueue" : "offcpu");
  }
}

}  // namespace pilotlight
