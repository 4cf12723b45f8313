#include "symbols/client/retry_schedule.h"

#include <algorithm>

namespace pilotlight::symbols {

constexpr Duration kMinDelay = 1s;
constexpr Duration kMaxDelay = 5min;

Result<> RetrySchedule::Check(const Key& key) {
  const std::scoped_lock lock(mutex_);
  const auto failure = failures_.find(key);
  if (failure == failures_.end() || Clock::now() >= failure->second.due) return {};
  return Fail(failure->second.error);
}

Duration RetrySchedule::AddFailure(const Key& key, const Error& error) {
  const std::scoped_lock lock(mutex_);
  const auto now = Clock::now();
  std::erase_if(failures_, [now](const auto& entry) { return now - entry.second.due > kMaxDelay; });
  Failure& failure = failures_[key];
  const Duration delay = std::clamp(2 * failure.delay, kMinDelay, kMaxDelay);
  failure = {error, delay, now + delay};
  return delay;
}

}  // namespace pilotlight::symbols
