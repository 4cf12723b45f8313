#pragma once

#include "runtimes/go/holder_finder.h"

namespace pilotlight::go {

// Gives `offcpu`, `lock` and `lock_blame` for a program's parked goroutines, and `tasks` for all.
// One that is in a system call has a thread, whose samples have its wait.
class Goroutines {
 public:
  Goroutines(const Program& program, const ProcessMemory& memory, Functions& functions,
             Labels& labels)
      : program_(program),
        memory_(memory),
        code_(memory, functions),
        list_(program, memory),
        stacks_(program, memory, list_, functions, code_, labels),
        sampler_(list_, stacks_) {}

  // False if this program's goroutines can never be read.
  bool Report(Poll& poll);

  std::size_t CacheBytes() const { return code_.CacheBytes() + stacks_.CacheBytes(); }
  void DropCaches();

 private:
  void ReportCounts(std::span<const Look> looks, Poll& poll);
  void ReportBlame(std::span<const Look> looks, Poll& poll);

  const Program& program_;
  const ProcessMemory& memory_;
  CodeReader code_;
  GoroutineList list_;
  StackReader stacks_;
  GoroutineSampler sampler_;
  std::uint64_t search_cursor_ = 0;
};

}  // namespace pilotlight::go
