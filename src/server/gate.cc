#include "server/gate.h"

namespace pilotlight {

Result<Gate::Pass> Gate::Enter(const std::stop_token& cancel) {
  std::unique_lock lock(mutex_);
  if (free_ > 0) {
    --free_;
    return Pass(this);
  }
  Waiter waiter;
  const auto place = queue_.insert(queue_.end(), &waiter);
  if (waiter.called.wait(lock, cancel, [&waiter] { return waiter.admitted; })) return Pass(this);
  queue_.erase(place);
  return Fail(ErrorCode::kUnavailable, "the request was given up before its turn; send it again");
}

void Gate::Leave::operator()(Gate* gate) const {
  const std::scoped_lock lock(gate->mutex_);
  if (gate->queue_.empty()) {
    ++gate->free_;
    return;
  }
  gate->queue_.front()->admitted = true;
  gate->queue_.front()->called.notify_one();
  gate->queue_.pop_front();
}

}  // namespace pilotlight
