#include "runtimes/go/holder_finder.h"

#include <algorithm>
#include <map>
#include <set>

namespace pilotlight::go {
namespace {

using enum Goroutine::State;

constexpr std::uint64_t kMoreGoroutines = 1024;
constexpr std::size_t kMoreStacks = 48;
constexpr int kMoreOfOneShape = 4;

bool Holds(LockUse use) { return use == LockUse::kUnlock || use == LockUse::kReadUnlock; }

}  // namespace

std::vector<Holder> HolderFinder::HoldersOf(const Mutex& mutex) {
  const auto is_free = [&] {
    constexpr std::uint32_t kLocked = 1;
    return (readers_.memory.Read<std::uint32_t>(mutex.address).value_or(kLocked) & kLocked) == 0;
  };
  const auto is_woken = [&](const Look& suspect) {
    return suspect.goroutine.state == kRunnable && suspect.sighting &&
           suspect.sighting->awaited.address == mutex.address;
  };
  if (is_free()) return {};
  for (const Search search : {Search::kParked, Search::kAllSeen, Search::kMore}) {
    Widen(search);
    // The stack of one that has stopped is exact, so it comes first.
    std::vector<Claim> claims = Claims(mutex, /*of_running=*/false);
    if (claims.empty()) claims = Claims(mutex, /*of_running=*/true);
    if (!claims.empty()) return Blame(claims);
    if (std::ranges::any_of(suspects_, is_woken)) return {};
  }
  if (is_free()) return {};
  const std::vector<Claim> claims = LoopingClaims(mutex);
  return claims.empty() ? std::vector{Holder()} : Blame(claims);
}

void HolderFinder::Widen(Search search) {
  if (search <= searched_) return;
  searched_ = search;
  std::vector<Look> added;
  if (search == Search::kAllSeen) {
    const auto unread = std::ranges::partition(
        suspects_, [](const Look& suspect) { return suspect.sighting != nullptr; });
    added.assign(unread.begin(), unread.end());
    suspects_.erase(unread.begin(), unread.end());
  } else if (!readers_.sampler.WatchesAll()) {
    // Many goroutines are parked in a few places, and a holder is seldom in a crowded one.
    std::map<std::uint64_t, int> shapes;
    std::set<std::uint64_t> seen;
    for (const Look& suspect : suspects_) {
      ++shapes[suspect.goroutine.shape];
      seen.insert(suspect.goroutine.index);
    }
    for (const Goroutine& goroutine : readers_.list.ReadNext(kMoreGoroutines, readers_.cursor)) {
      if (goroutine.state == kDead || goroutine.state == kUnreadable) continue;
      if (seen.contains(goroutine.index) || ++shapes[goroutine.shape] > kMoreOfOneShape) continue;
      if (added.size() < kMoreStacks) added.push_back({goroutine});
    }
  }
  ReadSuspects(added);
}

void HolderFinder::ReadSuspects(std::span<const Look> added) {
  std::vector<Goroutine> goroutines(added.size());
  std::ranges::transform(added, goroutines.begin(), &Look::goroutine);
  readers_.list.Read(goroutines);  // These change often.
  const auto sightings = readers_.stacks.Read(goroutines, poll_);
  for (std::size_t at = 0; at < added.size(); ++at) {
    if (sightings[at]) suspects_.push_back({goroutines[at], sightings[at], added[at].one_in});
  }
}

HolderFinder::Claim HolderFinder::ClaimOf(const Look& suspect, const Mutex& mutex) {
  const Sighting& sighting = *suspect.sighting;
  // Cond.Wait has let go of a mutex that its caller will unlock.
  if (sighting.awaited.address == mutex.address || sighting.place.is_in_condition) return {};
  if (sighting.does_not_hold == mutex.address) return {};
  const bool is_running = suspect.goroutine.state == kRunning;
  // One that is still trying for some mutex will unlock it next, too.
  if (sighting.place.is_locking) return {};
  const std::span<const GoroutineStack::Frame> frames = sighting.stack.frames;
  for (std::size_t step = 0; step < frames.size() && !poll_.IsOverdue(); ++step) {
    // A running goroutine's inner frames may be stale.
    const std::size_t frame = is_running ? frames.size() - 1 - step : step;
    const LockUse use =
        NextUse(mutex, frames[frame], sighting.stack.copy, readers_.code, readers_.memory);
    if (Holds(use)) return {&suspect, use, {frames.begin() + frame, frames.end()}};
    if (use == LockUse::kLock && !is_running) break;
  }
  sighting.does_not_hold = mutex.address;
  return {};
}

std::vector<HolderFinder::Claim> HolderFinder::Claims(const Mutex& mutex, bool of_running) {
  std::vector<Claim> claims;
  // Those that rest are many, and hardly ever hold a mutex.
  for (const bool of_resting : {false, true}) {
    for (const Look& suspect : suspects_) {
      if (!suspect.sighting || (suspect.goroutine.state == kRunning) != of_running) continue;
      if ((suspect.sighting->place.wait == "idle") != of_resting) continue;
      Claim claim = ClaimOf(suspect, mutex);
      if (Holds(claim.use)) claims.push_back(std::move(claim));
    }
    if (!claims.empty()) break;
  }
  return claims;
}

std::vector<HolderFinder::Claim> HolderFinder::LoopingClaims(const Mutex& mutex) const {
  std::vector<Claim> claims;
  for (const Look& suspect : suspects_) {
    if (suspect.goroutine.state != kRunning || !suspect.sighting) continue;
    const GoroutineStack& stack = suspect.sighting->stack;
    std::vector<GoroutineStack::Frame> frames = stack.frames;
    if (stack.callee) frames.insert(frames.begin(), *stack.callee);
    const auto loops = std::ranges::find_if(frames, [&](const GoroutineStack::Frame& frame) {
      return !poll_.IsOverdue() &&
             LoopsWhileLocked(mutex, frame, stack.copy, readers_.code, readers_.memory);
    });
    if (loops != frames.end())
      claims.push_back({&suspect, LockUse::kUnlock, {loops, frames.end()}});
  }
  return claims;
}

std::vector<Holder> HolderFinder::Blame(std::span<const Claim> claims) {
  const bool has_writer = std::ranges::count(claims, LockUse::kUnlock, &Claim::use) != 0;
  if (has_writer && claims.size() > 1) return {Holder()};
  double all = 0;
  for (const Claim& claim : claims) all += claim.suspect->one_in;
  std::vector<Holder> holders;
  holders.reserve(claims.size());
  for (const auto& [suspect, use, frames] : claims) {
    readers_.sampler.WatchHolder(suspect->goroutine);
    const auto& stack = suspect->sighting->reported;
    holders.push_back({stack ? stack : readers_.stacks.Share(frames, Cut::kWhole),
                       suspect->one_in / all,
                       suspect->long_wait.empty() ? std::nullopt : suspect->slot});
  }
  return holders;
}

}  // namespace pilotlight::go
