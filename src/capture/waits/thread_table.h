#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <unordered_map>
#include <utility>

#include "capture/sampling/bpf/waits/thread_reader.h"
#include "runtimes/lock_holder.h"

namespace pilotlight {

// The target's threads, as the latest look found them.
class ThreadTable {
 public:
  using Visit = std::function<void(const ThreadLook&)>;

  // `ended` gets the last look at each thread that has exited or exec'd since, and `seen` the
  // present one at each that lives. Those stay valid until the next call.
  void Look(ThreadReader& reader, const Visit& seen, const Visit& ended);

  // The holder of a lock that `waiter` waits for. Null if it is none of the target's threads.
  const ThreadLook* Find(const ThreadLook& waiter, const LockHolder& holder) const;

 private:
  struct Entry {
    ThreadLook look{};
    std::uint64_t round = 0;
  };
  using Index = std::map<std::pair<std::uint32_t, std::uint64_t>, const ThreadLook*>;

  void Unlist(const ThreadLook& look);

  std::unordered_map<int, Entry> threads_;
  Index by_own_tid_;  // Within a process, as is the next.
  Index by_thread_pointer_;
  std::uint64_t round_ = 0;
};

}  // namespace pilotlight
