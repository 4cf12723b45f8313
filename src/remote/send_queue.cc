#include "remote/send_queue.h"

#include <algorithm>
#include <utility>

namespace pilotlight {

std::optional<SendQueue::Position> SendQueue::Next() const {
  std::optional<Position> best;
  std::uint64_t fewest_failures = UINT64_MAX;
  for (const auto& [position, entry] : entries_) {
    if (entry.strikes > 0 && (last_ != Outcome::kPassed || entry.due > batches_passed_)) continue;
    if (last_ != Outcome::kFailed) return position;
    // Among equals the newest, since a whole backlog may be too old for the server.
    if (entry.failures > fewest_failures) continue;
    fewest_failures = entry.failures;
    best = position;
  }
  return best;
}

void SendQueue::BatchPassed() {
  ++batches_passed_;
  last_ = Outcome::kPassed;
}

int SendQueue::Failed(Position position) {
  constexpr int kMaxDoublings = 6;  // Every five minutes, at a batch in five seconds.
  Entry& entry = entries_.at(position);
  const bool after_pass = std::exchange(last_, Outcome::kFailed) == Outcome::kPassed;
  // Every outage begins with a first failure after a pass.
  if (++entry.failures == 1 || !after_pass) return 0;
  entry.due = batches_passed_ + (std::uint64_t{1} << std::min(entry.strikes, kMaxDoublings));
  return ++entry.strikes;
}

}  // namespace pilotlight
