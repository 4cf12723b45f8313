#include "server/limiter.h"

namespace pilotlight {

Result<ConcurrencyLimiter::Permit> ConcurrencyLimiter::Acquire(const std::stop_token& cancel) {
  std::unique_lock lock(mutex_);
  if (free_ > 0) {
    --free_;
    return Permit(this);
  }
  Waiter waiter;
  const auto place = queue_.insert(queue_.end(), &waiter);
  if (waiter.called.wait(lock, cancel, [&waiter] { return waiter.admitted; })) return Permit(this);
  queue_.erase(place);
  return Fail(ErrorCode::kUnavailable, "the request was given up before its turn; send it again");
}

void ConcurrencyLimiter::Release::operator()(ConcurrencyLimiter* limiter) const {
  const std::scoped_lock lock(limiter->mutex_);
  if (limiter->queue_.empty()) {
    ++limiter->free_;
    return;
  }
  limiter->queue_.front()->admitted = true;
  limiter->queue_.front()->called.notify_one();
  limiter->queue_.pop_front();
}

}  // namespace pilotlight
