#include "capture/waits/thread_table.h"

namespace pilotlight {
namespace {

// On x86-64 a pthread_t is the thread pointer, and on arm64 its structure ends there.
constexpr std::uint64_t kLargestPthread = 4096;

}  // namespace

void ThreadTable::Look(ThreadReader& reader, const Visit& seen, const Visit& ended) {
  ++round_;
  std::size_t alive = 0;
  reader.Look([&](int tid, Instant time, const ThreadLook* changed) {
    const auto [found, added] = threads_.try_emplace(tid);
    ThreadLook& look = found->second.look;
    if (changed == nullptr && added) return void(threads_.erase(found));
    if (changed == nullptr) {
      look.sample.time = time.time_since_epoch().count();
    } else {
      const bool is_other = look.process_key != changed->process_key || look.born != changed->born;
      const bool has_moved = is_other || look.place.thread_pointer != changed->place.thread_pointer;
      if (!added && is_other) ended(look);
      if (!added && has_moved) Unlist(look);
      look = *changed;
      if (has_moved) {
        by_own_tid_[{look.pid, look.own_tid}] = &look;
        by_thread_pointer_[{look.pid, look.place.thread_pointer}] = &look;
      }
    }
    if (std::exchange(found->second.round, round_) != round_) ++alive;
    seen(look);
  });
  if (alive == threads_.size()) return;
  std::erase_if(threads_, [&](const auto& entry) {
    if (entry.second.round == round_) return false;
    ended(entry.second.look);
    Unlist(entry.second.look);
    return true;
  });
}

void ThreadTable::Unlist(const ThreadLook& look) {
  const auto remove = [&look](Index& index, std::uint64_t key) {
    const auto found = index.find({look.pid, key});
    if (found != index.end() && found->second == &look) index.erase(found);
  };
  remove(by_own_tid_, look.own_tid);
  remove(by_thread_pointer_, look.place.thread_pointer);
}

const ThreadLook* ThreadTable::Find(const ThreadLook& waiter, const LockHolder& holder) const {
  if (holder.own_tid == 0) {
    const auto found = by_thread_pointer_.lower_bound({waiter.pid, holder.pthread});
    const bool matches = found != by_thread_pointer_.end() && found->first.first == waiter.pid &&
                         found->first.second - holder.pthread < kLargestPthread;
    return matches ? found->second : nullptr;
  }
  if (const auto found = by_own_tid_.find({waiter.pid, holder.own_tid});
      found != by_own_tid_.end()) {
    return found->second;
  }
  // A lock in shared memory. Outside our PID namespace the number could be any container's.
  constexpr std::uint32_t kPrivate = 0x80;
  if ((waiter.futex_operation & kPrivate) != 0 || waiter.own_tid != waiter.sample.tid)
    return nullptr;
  const auto found = threads_.find(holder.own_tid);
  if (found == threads_.end()) return nullptr;
  const ThreadLook& other = found->second.look;
  return other.own_tid == other.sample.tid ? &other : nullptr;
}

}  // namespace pilotlight
