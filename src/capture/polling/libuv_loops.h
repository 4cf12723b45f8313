#pragma once

#include <cstdint>
#include <map>

#include "runtimes/loop_watch.h"
#include "runtimes/process_memory.h"

namespace pilotlight {

// Watches one process's libuv loops, such as Node's and uvloop's, for callbacks that block them.
class LibuvLoops {
 public:
  // For a thread that has waited in epoll. False if that is no news.
  bool AddThread(int tid);
  // False once no thread has one, or may have one.
  bool PollLoops(const ProcessMemory& memory, Poll& poll);

 private:
  struct Loop {
    std::uint64_t address = 0;  // Zero until it is found.
    std::uint64_t time_offset = 0;
    int descriptor = -1;
    int tries = 0;
    std::uint64_t asleep_at = 0;  // Its time when it was last seen waiting for events.
    LoopWatch watch;
  };

  static void Find(int tid, const ProcessMemory& memory, Loop& loop);
  static bool Watch(int tid, const ProcessMemory& memory, Loop& loop, Poll& poll);

  std::map<int, Loop> loops_;
};

}  // namespace pilotlight
