#include "runtimes/go/goroutines.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "profile/long_wait.h"
#include "profile/memory_types.h"
#include "profile/task_slot.h"

namespace pilotlight::go {
namespace {

using SharedStack = std::shared_ptr<const PolledStack>;

constexpr std::size_t kMaxBlamedLocks = 8;  // In one poll.

void CountFailure(Poll& poll) {
  for (const std::string_view type : {"offcpu", "lock", "lock_blame", "tasks"}) {
    poll.CountFailure(type, "its goroutines are not laid out as in any known release");
  }
}

std::string_view WaitOf(const Look& look) {
  const WaitPlace& place = look.sighting->place;
  if (place.is_in_job || place.wait == "lock") return place.wait;
  return look.quiet >= kLongQuiet ? "idle" : place.wait;
}

using SampleLabels = decltype(PolledSample::labels);

SampleLabels TaskLabels(std::optional<int> slot) {
  SampleLabels labels{{"waiter", "task"}};
  if (slot) labels.emplace_back(kTaskSlotLabel, std::to_string(*slot));
  return labels;
}

void ReportWaits(std::span<const Look> looks, Poll& poll) {
  using Key = std::tuple<SharedStack, std::string_view, std::string_view, std::uint64_t,
                         std::optional<int>, std::string_view, bool>;
  std::map<Key, Value> waits;
  for (const Look& look : looks) {
    if (!look.sighting) continue;
    const Sighting& sighting = *look.sighting;
    const std::string_view wait = WaitOf(look);
    const std::string_view peer = wait == "network" ? std::string_view(sighting.peer) : "";
    const bool is_long = !look.long_wait.empty() && wait != "idle" && wait != "sleep";
    const bool is_background =
        !sighting.place.is_in_job &&
        (wait == "other" || (wait == "network" && sighting.place.is_in_stream));
    waits[{sighting.reported, wait, peer, sighting.awaited.address,
           is_long ? look.slot : std::nullopt, is_long ? look.long_wait : "", is_background}] +=
        poll.Waited(1, look.one_in);
  }
  for (const auto& [key, value] : waits) {
    const auto& [stack, wait, peer, mutex, slot, length, is_background] = key;
    SampleLabels labels = TaskLabels(slot);
    if (!length.empty()) labels.emplace_back(long_wait::kLabel, length);
    if (mutex != 0) {
      poll.Add({.type = "lock", .value = value, .stack = stack, .labels = labels, .lock = {mutex}});
    }
    labels.emplace_back("wait", wait);
    if (is_background) labels.emplace_back(kBackgroundLabel, "true");
    if (!peer.empty()) labels.emplace_back("peer", peer);
    poll.Add({"offcpu", value, stack, std::move(labels)});
  }
}

}  // namespace

bool Goroutines::Report(Poll& poll) {
  const bool is_known = program_.goroutines != 0 && program_.goroutine;
  const std::optional<std::vector<Look>> looks = is_known ? sampler_.Sample(poll) : std::nullopt;
  if (!looks) {
    CountFailure(poll);
    return is_known;
  }
  // At once, while the holders are still as they were.
  if (poll.Wants("lock_blame")) ReportBlame(*looks, poll);
  ReportWaits(*looks, poll);
  if (poll.Wants(memory_types::kTasks)) ReportCounts(*looks, poll);
  return true;
}

void Goroutines::ReportCounts(std::span<const Look> looks, Poll& poll) {
  std::map<std::pair<SharedStack, double>, std::uint64_t> counts;
  for (const Look& look : looks) {
    ++counts[{look.sighting ? look.sighting->reported : stacks_.EntryOf(look.goroutine),
              look.one_in}];
  }
  for (const auto& [key, found] : counts) {
    poll.Add({memory_types::kTasks, Poll::Counted(found, key.second), key.first});
  }
}

void Goroutines::ReportBlame(std::span<const Look> looks, Poll& poll) {
  struct Contended {
    Mutex mutex;
    double waiters = 0;
  };
  std::vector<Contended> locks;
  for (const Look& look : looks) {
    if (!look.sighting || look.sighting->awaited.address == 0) continue;
    const Mutex& mutex = look.sighting->awaited;
    auto lock = std::ranges::find(locks, mutex.address,
                                  [](const Contended& each) { return each.mutex.address; });
    if (lock == locks.end()) lock = locks.insert(lock, {mutex});
    lock->mutex.is_read_write |= mutex.is_read_write;
    lock->waiters += look.one_in;
  }
  if (locks.empty()) return;
  std::ranges::sort(locks, std::greater(), &Contended::waiters);
  HolderFinder finder({memory_, list_, stacks_, sampler_, code_, search_cursor_}, looks, poll);
  for (std::size_t rank = 0; rank < locks.size(); ++rank) {
    const auto& [mutex, waiters] = locks[rank];
    for (const Holder& holder :
         rank < kMaxBlamedLocks ? finder.HoldersOf(mutex) : std::vector{Holder()}) {
      poll.Add({.type = "lock_blame",
                .value = poll.Waited(1, waiters * holder.share),
                .stack = holder.stack,
                .labels = TaskLabels(holder.slot),
                .lock = {mutex.address}});
    }
  }
}

void Goroutines::DropCaches() {
  code_.DropCaches();
  stacks_.DropCaches();
}

}  // namespace pilotlight::go
