#include "remote/send_queue.h"

#include <algorithm>
#include <utility>

namespace pilotlight {

std::optional<SendQueue::Position> SendQueue::Next() const {
  std::optional<Position> best;
  std::pair<bool, std::uint64_t> best_rank{true, UINT64_MAX};
  for (const auto& [position, entry] : entries_) {
    if (entry.strikes > 0 && (last_ != Outcome::kPassed || entry.due > batches_passed_)) continue;
    if (last_ != Outcome::kFailed) return position;
    // Among equals the newest, since a whole backlog may be too old for the server.
    const std::pair rank{entry.holds_names, entry.failures};
    if (rank > best_rank) continue;
    best_rank = rank;
    best = position;
  }
  return best;
}

void SendQueue::Passed(Position position) {
  if (entries_.extract(position).mapped().holds_names) return;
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
