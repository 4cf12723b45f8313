#include "capture/batch/waits/resting_places.h"

#include <algorithm>

namespace pilotlight {
namespace {

// Bridges the start of the next long wait, and batches that did not sample the place.
constexpr Duration kMemory = 3 * RestingPlaces::kLongWait;
constexpr Duration kShortestFirstWait = 200ms;
constexpr Duration kThreadSetUp = 100ms;

bool IsFirst(const RestingPlaces::Wait& wait) {
  const Duration set_up = std::max(kThreadSetUp, (wait.until - wait.since) / 8);
  return wait.thread_start != Instant{} && wait.since - wait.thread_start <= set_up;
}

bool IsRecent(Instant time, Instant now) { return time != Instant{} && now - time < kMemory; }

}  // namespace

void RestingPlaces::Observe(const Wait& wait) {
  Place& place = places_[wait.place];
  place.any_wait = std::max(place.any_wait, wait.until);
  if (wait.until - wait.since >= kLongWait) place.long_wait = std::max(place.long_wait, wait.until);
  // A server with a thread for each request has first waits too, but those end.
  if (wait.ended || !IsFirst(wait)) place.activity = std::max(place.activity, wait.until);
}

bool RestingPlaces::IsRest(const Wait& wait) {
  Place& place = places_[wait.place];
  if (IsRecent(place.long_wait, wait.until)) return true;
  if (!IsFirst(wait)) return false;
  if (!IsRecent(place.activity, wait.until) && wait.until - wait.since >= kShortestFirstWait) {
    place.first_wait = std::max(place.first_wait, wait.until);
  }
  return wait.since < place.first_wait;  // What was rest stays so to its end.
}

void RestingPlaces::Forget(Instant now) {
  std::erase_if(places_,
                [now](const auto& entry) { return !IsRecent(entry.second.any_wait, now); });
}

}  // namespace pilotlight
