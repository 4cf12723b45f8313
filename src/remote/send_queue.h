#pragma once

#include <cstdint>
#include <map>
#include <optional>

namespace pilotlight {

// Decides which spooled payload to try next, and tells a bad payload from a bad server.
//
// No answer can tell them apart, since a broken server or proxy may give any status to everything.
// Only the fate of other batches can. So after a failure another payload is tried, and one that
// fails again straight after a batch has passed gets a strike. It is then set aside: tried only
// straight after a batch has passed, and half as often with each strike.
class SendQueue {
 public:
  using Position = std::uint64_t;  // Grows with time.

  void Add(Position position, bool holds_names) { entries_[position] = {holds_names}; }
  void Remove(Position position) { entries_.erase(position); }

  // The oldest while batches pass, and otherwise the one most likely to. Nothing if all that are
  // left are set aside.
  std::optional<Position> Next() const;

  // Removes it.
  void Passed(Position position);
  // The payload's strikes, or zero if this failure may be the server's.
  int Failed(Position position);

 private:
  struct Entry {
    bool holds_names = false;  // They go another way in the server, so their fate is no evidence.
    std::uint64_t failures = 0;
    int strikes = 0;
    std::uint64_t due = 0;  // In batches passed.
  };

  std::map<Position, Entry> entries_;
  std::uint64_t batches_passed_ = 0;
  enum class Outcome { kNone, kPassed, kFailed } last_ = Outcome::kNone;
};

}  // namespace pilotlight
