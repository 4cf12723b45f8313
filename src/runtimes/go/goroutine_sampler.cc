#include "runtimes/go/goroutine_sampler.h"

#include <algorithm>
#include <bit>

#include "profile/long_wait.h"

namespace pilotlight::go {
namespace {

using enum Goroutine::State;

constexpr std::uint64_t kWatched = 64;
constexpr std::uint64_t kSampled = 24;
constexpr std::uint64_t kScanned = 128;
constexpr Duration kQuiet = 2s;

constexpr std::uint32_t kSecondMask = (1 << 23) - 1;

std::uint32_t SecondOf(Instant time) { return time.time_since_epoch() / 1s & kSecondMask; }

// Streams and long polls must not take the places of those that get something done.
bool IsWorking(const Look& look) {
  if (look.goroutine.state == kParked) {
    if (!look.sighting || look.sighting->place.wait == "lock") return true;
    return look.sighting->place.wait != "idle" && look.quiet < kLongQuiet &&
           look.long_wait != long_wait::kStanding;
  }
  return look.goroutine.state == kRunning || look.goroutine.state == kRunnable;
}

}  // namespace

std::optional<std::vector<Look>> GoroutineSampler::Sample(Poll& poll) {
  const std::uint64_t size_before = list_.size();
  if (!list_.Refresh()) return std::nullopt;
  now_ = Monotonic::now();
  is_full_ = false;
  if (size_before == 0) first_size_ = list_.size();
  marks_.resize(list_.size());
  FillWatched();
  if (size_before != 0) WatchNewest(size_before);
  if (!WatchesAll()) Scan();
  std::vector<Look> looks = Choose();
  ReadStacks(looks, poll);

  std::size_t unreadable = 0;
  for (Look& look : looks) {
    const Goroutine& goroutine = look.goroutine;
    const auto watched = watched_.find(goroutine.index);
    NoteQuiet(look);
    if (watched == watched_.end()) continue;
    if (goroutine.state == kUnreadable) {  // The list may have been growing.
      ++unreadable;
      watched_.erase(watched);
      continue;
    }
    Update(watched->second, look);
  }
  if (unreadable > watched_.size()) return std::nullopt;
  for (const Look& look : looks) {
    if (IsWorking(look)) Watch(look.goroutine, kQuiet);
  }
  std::erase_if(looks, [](const Look& look) {
    return look.goroutine.state == kDead || look.goroutine.state == kUnreadable;
  });
  return looks;
}

bool GoroutineSampler::Note(const Goroutine& goroutine) {
  if (goroutine.index >= marks_.size()) return false;
  Mark& mark = marks_[goroutine.index];
  const std::uint32_t fingerprint = goroutine.fingerprint % UINT8_MAX + 1;
  if (mark.fingerprint == fingerprint) return false;
  const bool has_run = mark.fingerprint != 0;
  mark = {fingerprint, has_run || goroutine.index >= first_size_, SecondOf(now_)};
  return has_run;
}

void GoroutineSampler::NoteQuiet(Look& look) {
  const Goroutine& goroutine = look.goroutine;
  Note(goroutine);
  if (!look.sighting || goroutine.index >= marks_.size()) return;
  const Mark mark = marks_[goroutine.index];
  const auto seconds = std::chrono::seconds((SecondOf(now_) - mark.second) & kSecondMask);
  look.quiet = std::max<Duration>(seconds - 1s, now_ - look.sighting->since);
  if (goroutine.parked_before != Instant{}) {
    look.quiet = std::max(look.quiet, now_ - goroutine.parked_before);
  }
  if (!mark.has_run || look.quiet >= long_wait::kMinLength) look.long_wait = long_wait::kStanding;
}

void GoroutineSampler::Update(Watched& known, Look& look) const {
  look.long_wait = {};
  const bool has_run = known.fingerprint != 0 && known.fingerprint != look.goroutine.fingerprint;
  if (has_run || IsWorking(look)) known.last_active = std::max(known.last_active, now_);
  known.fingerprint = look.goroutine.fingerprint;
  known.sighting = look.sighting;
  look.slot = known.slot;

  const bool is_long = look.sighting && now_ - look.sighting->since >= long_wait::kMinLength;
  const bool was_long = std::exchange(known.is_in_long_wait, is_long);
  if (!is_long) return;
  const bool saw_start = look.goroutine.index < marks_.size() &&
                         marks_[look.goroutine.index].has_run &&
                         look.quiet <= now_ - look.sighting->since + kQuiet;
  look.long_wait = !was_long && saw_start ? long_wait::kStart : long_wait::kContinued;
}

int GoroutineSampler::FreeSlot() const {
  static_assert(kWatched <= 64);
  std::uint64_t taken = 0;
  for (const auto& [index, watched] : watched_) taken |= 1ULL << watched.slot;
  return std::countr_one(taken);
}

void GoroutineSampler::FillWatched() {
  std::vector<std::uint64_t> added;
  for (std::uint64_t index = list_.size();
       index-- > 0 && watched_.size() + added.size() < kWatched;) {
    if (!watched_.contains(index)) added.push_back(index);
  }
  for (const Goroutine& goroutine : list_.Locate(added)) {
    watched_.emplace(goroutine.index, Watched{goroutine.address, FreeSlot()});
  }
}

void GoroutineSampler::Watch(const Goroutine& goroutine, Duration quiet) {
  if (is_full_ || watched_.contains(goroutine.index)) return;
  if (watched_.size() >= kWatched) {
    const auto quietest = std::ranges::min_element(
        watched_, {}, [](const auto& entry) { return entry.second.last_active; });
    is_full_ = now_ - quietest->second.last_active < quiet;
    if (is_full_) return;
    watched_.erase(quietest);
  }
  watched_.emplace(goroutine.index,
                   Watched{goroutine.address, FreeSlot(), goroutine.fingerprint, now_});
}

// The list grows when no dead goroutine is left to reuse, so the new ones are at work.
void GoroutineSampler::WatchNewest(std::uint64_t size_before) {
  std::vector<std::uint64_t> added;
  for (std::uint64_t index = list_.size(); index-- > size_before && added.size() < kWatched / 2;) {
    if (!watched_.contains(index)) added.push_back(index);
  }
  for (const Goroutine& goroutine : list_.Locate(added)) Watch(goroutine, kQuiet);
}

void GoroutineSampler::WatchHolder(const Goroutine& goroutine) {
  is_full_ = false;
  Watch(goroutine, Duration::zero());
  // So that it is the last to give way.
  if (watched_.contains(goroutine.index)) watched_[goroutine.index].last_active = now_ + kQuiet;
}

void GoroutineSampler::Scan() {
  for (const Goroutine& goroutine : list_.ReadNext(kScanned, scan_cursor_)) {
    if (Note(goroutine)) Watch(goroutine, kQuiet);
  }
}

std::vector<Look> GoroutineSampler::Choose() {
  const std::uint64_t draws = WatchesAll() ? 0 : std::min(kSampled, list_.size());
  std::vector<std::uint64_t> places = list_.DrawPlaces(draws);
  std::erase_if(places, [this](std::uint64_t index) { return watched_.contains(index); });
  std::vector<Goroutine> goroutines = list_.Locate(places);
  goroutines.reserve(goroutines.size() + watched_.size());
  for (const auto& [index, watched] : watched_) goroutines.push_back({index, watched.address});
  list_.Read(goroutines);

  std::vector<Look> looks(goroutines.size());
  for (std::size_t at = 0; at < looks.size(); ++at) {
    looks[at].goroutine = goroutines[at];
    if (at >= places.size()) continue;
    looks[at].one_in = static_cast<double>(list_.size()) / static_cast<double>(draws);
  }
  return looks;
}

void GoroutineSampler::ReadStacks(std::span<Look> looks, Poll& poll) {
  std::vector<Look*> unread;
  std::vector<Goroutine> goroutines;
  for (Look& look : looks) {
    if (look.goroutine.state != kParked) continue;
    const auto watched = watched_.find(look.goroutine.index);
    if (watched != watched_.end()) look.sighting = watched->second.sighting;
    // A cut one may lack only a table that is still being loaded.
    if (look.sighting && look.sighting->fingerprint == look.goroutine.fingerprint &&
        look.sighting->stack.cut != Cut::kNoUnwindInfo) {
      continue;
    }
    unread.push_back(&look);
    goroutines.push_back(look.goroutine);
  }
  std::vector<std::shared_ptr<const Sighting>> sightings = stacks_.Read(goroutines, poll);
  for (std::size_t at = 0; at < unread.size(); ++at)
    unread[at]->sighting = std::move(sightings[at]);
}

}  // namespace pilotlight::go
