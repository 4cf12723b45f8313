#include "store/retention.h"

#include <sys/sysinfo.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/file.h"
#include "base/log.h"
#include "store/admission.h"

namespace pilotlight::store {
namespace {

// Uptime comes in whole seconds, so the two clocks seem to drift by this much.
constexpr Duration kJitter = 5s;
constexpr Duration kStepBackDoubt = std::chrono::days(7);
constexpr std::size_t kMaxPeriods = 1000;
// A machine without a battery boots in 1970. That says nothing about when its data was written.
constexpr Time kMinPlausibleTime = std::chrono::sys_days(std::chrono::year(2020) / 1 / 1);

std::string BootId() { return ReadFile("/proc/sys/kernel/random/boot_id").value_or(""); }

}  // namespace

Duration ChooseRetention(std::string_view flag, std::optional<Duration> given,
                         std::optional<Duration> stored, Duration default_value, bool has_data) {
  if (given && stored && given != stored) {
    LogInfo("{} changes from {} to {}", flag, FormatDuration(*stored), FormatDuration(*given));
  }
  if (given || stored) return given ? *given : *stored;
  if (!has_data) return default_value;
  LogWarning("the store has no record of its {0}, so nothing expires by it; start it once with {0}",
             flag);
  return kForever;
}

void LogExpired(std::string_view what, TimeRange range, std::string_view flag, Duration retention) {
  LogInfo("deleted {} from {} to {}, past the {} of {}", what, FormatRfc3339(range.from),
          FormatRfc3339(range.to), flag, FormatDuration(retention));
}

Duration Uptime() {
  struct sysinfo info{};
  sysinfo(&info);
  return std::chrono::seconds(info.uptime);
}

void ExpiryClock::Restore(std::string_view saved, std::optional<Time> last_seen) {
  const std::scoped_lock lock(mutex_);
  ByteReader in(saved);
  const std::string_view boot = in.String();
  const auto uptime = in.Fixed<Duration>();
  const auto elapsed = in.Fixed<Duration>();
  const auto latest = in.Fixed<Period>();
  while (!in.rest().empty()) periods_.push_back(in.Fixed<Period>());
  if (in.ok()) {
    elapsed_ = elapsed;
    latest_ = latest;
    if (!boot.empty() && boot == BootId()) last_uptime_ = uptime;
  } else {
    periods_.clear();
    if (last_seen) periods_.push_back({*last_seen});
    latest_ = {last_seen.value_or(Time()), kStepBackDoubt};
  }
  Tick();
}

std::string ExpiryClock::Save() {
  const std::scoped_lock lock(mutex_);
  Tick();
  ByteWriter out;
  out.String(BootId());
  out.Fixed(last_uptime_.value_or(0ns));
  out.Fixed(elapsed_);
  out.Fixed(latest_);
  for (const Period& period : periods_) out.Fixed(period);
  return out.Take();
}

Time ExpiryClock::Tick() {
  const Time now = wall_();
  const Duration uptime = uptime_();
  elapsed_ += std::max(uptime - last_uptime_.value_or(uptime), 0ns);
  last_uptime_ = uptime;
  if (now < kMinPlausibleTime) return now;

  const Time origin = now - elapsed_;
  if (origin + kJitter >= latest_.origin || elapsed_ >= latest_.until) {
    latest_ = {origin, elapsed_ + kStepBackDoubt};
  }
  std::erase_if(periods_, [&](const Period& period) { return period.origin > origin + kJitter; });
  if (periods_.empty() || origin > periods_.back().origin + kJitter) {
    if (!periods_.empty()) periods_.back().until = std::min(periods_.back().until, elapsed_);
    periods_.push_back({origin});
  }
  periods_.back().until = kForever;
  if (periods_.size() > kMaxPeriods) {
    periods_[1].origin = periods_[0].origin;
    periods_.erase(periods_.begin());
  }
  return now;
}

std::optional<Time> ExpiryClock::Latest() {
  const std::scoped_lock lock(mutex_);
  if (Tick() < kMinPlausibleTime) return std::nullopt;
  return latest_.origin + elapsed_;
}

Time ExpiryClock::Horizon(Duration retention) {
  const std::scoped_lock lock(mutex_);
  Time now = Tick();
  const auto then = std::ranges::upper_bound(periods_, elapsed_ - retention, {}, &Period::until);
  if (then != periods_.end()) now = std::min(now, then->origin + elapsed_);
  return FloorTime(now - std::min(retention, now - kStorableTime.from), 1min);
}

}  // namespace pilotlight::store
