#pragma once

// Which retention holds for a store, and which time its expiry may trust.

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace pilotlight::store {

inline constexpr Duration kDefaultRetention = std::chrono::days(90);
inline constexpr Duration kDefaultRawRetention = std::chrono::days(3);
inline constexpr Duration kForever = Duration::max();

// A limit belongs to the store: `stored` holds unless one is `given` by `flag`. A store that has
// data but no record of its limit keeps everything, so the result is to be recorded unless it is
// kForever. Logs that case, and a change.
Duration ChooseRetention(std::string_view flag, std::optional<Duration> given,
                         std::optional<Duration> stored, Duration default_value, bool has_data);

// "deleted history from ... to ..., past the --retention of 90d"
void LogExpired(std::string_view what, TimeRange range, std::string_view flag, Duration retention);

// The time since the machine booted, which nobody can set.
Duration Uptime();

// Says where a retention ends, whatever is done to the wall clock. It counts the time that has
// provably passed, by the kernel's uptime, and takes as the horizon what the wall clock showed one
// retention ago. So a jump forward, be it a wrong clock or a store that was off, is believed only
// once all that came before the jump is due anyway. Safe from any thread.
class ExpiryClock {
 public:
  ExpiryClock(std::function<Time()> wall, std::function<Duration()> uptime)
      : wall_(std::move(wall)), uptime_(std::move(uptime)) {}

  // Call before any other use. `saved` is from Save. If it is empty, the store counts as having
  // been off since `last_seen`, the end of its newest data, unless it has none.
  void Restore(std::string_view saved, std::optional<Time> last_seen);
  std::string Save();

  Time Now() const { return wall_(); }
  // The wall clock, or for a week after it was set back, what it would show had it not been.
  // Nothing if it cannot be right.
  std::optional<Time> Latest();
  // Data before this has expired. It is the start of a minute, so that no rollup is cut.
  Time Horizon(Duration retention);

 private:
  // While `elapsed_` was below `until`, the wall clock was at least `origin + elapsed_`.
  struct Period {
    Time origin;
    Duration until = kForever;
  };

  Time Tick();

  const std::function<Time()> wall_;
  const std::function<Duration()> uptime_;
  std::mutex mutex_;
  Duration elapsed_{};                   // Over all runs of the store.
  std::optional<Duration> last_uptime_;  // At the last tick, if that was since this boot.
  std::vector<Period> periods_;          // Both fields rise.
  Period latest_{{}, 0ns};               // The highest origin of late, and until when it counts.
};

}  // namespace pilotlight::store
