#include "capture/polling/sample_merger.h"

#include <algorithm>

#include "profile/memory_types.h"

namespace pilotlight {

bool SampleMerger::Merges(const PolledSample& sample) {
  return sample.type == memory_types::kTasks ||
         std::ranges::any_of(sample.labels, [](const auto& label) {
           return label.first == "wait" && label.second == "idle";
         });
}

void SampleMerger::BeginPoll(Instant since, Instant now) {
  if (since_ == until_) since_ = since;
  until_ = now;
  elapsed_ = now - since;
}

void SampleMerger::Add(PolledSample sample) {
  const bool is_gauge = sample.type == memory_types::kTasks;
  totals_[{sample.type, std::move(sample.stack), std::move(sample.labels), sample.tid}] +=
      sample.value.Times(is_gauge ? elapsed_.count() : 1);
}

std::vector<PolledSample> SampleMerger::Take() {
  const std::int64_t span = std::max<std::int64_t>((until_ - since_).count(), 1);
  since_ = until_;
  std::vector<PolledSample> samples;
  samples.reserve(totals_.size());
  for (auto [key, value] : std::exchange(totals_, {})) {
    const auto& [type, stack, labels, tid] = key;
    if (type == memory_types::kTasks) {
      // Rounded at random, or a task that is seldom there would count as never there.
      value.sum =
          (value.sum + std::uniform_int_distribution<std::int64_t>(0, span - 1)(random_)) / span;
      value.variance /= static_cast<double>(span) * static_cast<double>(span);
    }
    if (value.sum != 0 || !stack) samples.push_back({type, value, stack, labels, tid});
  }
  return samples;
}

}  // namespace pilotlight
