#include "capture/budget/drain_schedule.h"

#include <algorithm>

namespace pilotlight {
namespace {

constexpr Duration kEventGathering = 10ms;
constexpr Duration kForeignEventGathering = 30ms;
constexpr Duration kAfterNewCode = 20ms;
// A function can be named only while its process lives, and new code comes in spells.
constexpr Duration kWhileCodeIsNew = 150ms;
constexpr int kDrainsPerCalm = 4;

}  // namespace

void DrainSchedule::OnDrain(Instant now, DrainResult result) {
  if (result.events_applied) last_event_ = now;
  if (result.new_code) last_new_code_ = now;
  // A new process's runtime is found at its first sample, and cannot be read until then.
  const Duration for_processes = std::max(now - last_event_, kEventGathering);
  const Duration for_code =
      result.new_code ? kAfterNewCode
                      : std::max((now - last_new_code_) / kDrainsPerCalm, kWhileCodeIsNew);
  next_drain_ = now + std::min({for_processes, for_code, longest_interval_});
  if (result.events_held && !result.events_applied) DrainBy(now + 2 * kOrderingSlack);
  if (result.events_held || result.events_applied) gathering_end_ = next_drain_;
}

void DrainSchedule::OnForeignEvents(Instant now) { gathering_end_ = now + kForeignEventGathering; }

}  // namespace pilotlight
