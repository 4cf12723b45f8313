#pragma once

#include <map>

#include "runtimes/loop_watch.h"
#include "runtimes/python/live_frames.h"

namespace pilotlight::python {

// Watches asyncio's own event loops for callbacks that block them. uvloop's is libuv's.
class AsyncioLoops {
 public:
  AsyncioLoops(Objects& objects, LiveFrames& frames, int pid)
      : objects_(objects), frames_(frames), pid_(pid) {}

  // False if no thread runs one.
  bool PollLoops(Poll& poll);

 private:
  struct Loop {
    int tid = 0;  // Known only for the main thread.
    LoopWatch watch;
  };

  void FindLoops();
  std::optional<LiveFrame> TurnOf(std::uint64_t thread);
  Instant StartOf(const LiveFrame& turn);

  Objects& objects_;
  LiveFrames& frames_;
  int pid_;
  Object turn_code_ = 0;
  Instant next_search_;
  std::map<std::uint64_t, Loop> loops_;  // By PyThreadState.
};

}  // namespace pilotlight::python
