#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "capture/sampling/perf_event.h"

namespace pilotlight {

// The records of one kind of perf event, through a ring on each CPU.
class PerfStream {
 public:
  enum class Scope {
    kMachine,  // Every task.
    kTasks,    // The threads of the processes given to Follow, and what they start.
  };
  static Scope ScopeFor(PerfRights rights) {
    return rights == PerfRights::kEverything ? Scope::kMachine : Scope::kTasks;
  }
  // A record's header and what follows it, valid during the call.
  using Visit = std::function<void(const perf_event_header&, std::string_view body)>;

  static constexpr std::size_t kSmallestRing = 64 << 10;

  // Each ring gets `ring_bytes`, or as much of that as may be locked. The descriptors become
  // readable at every record if `eager`, else when a ring is a quarter full.
  static Result<PerfStream> Open(perf_event_attr attributes, Scope scope, std::size_t ring_bytes,
                                 bool eager);

  Result<> Follow(int pid) { return Follow(pid, attributes_); }
  // With another event, whose records share the rings.
  Result<> Follow(int pid, perf_event_attr attributes);
  // For a CPU that has come online, or come back. Events that follow tasks need none of this: they
  // outlast a CPU's absence, and are opened on offline CPUs too.
  Result<> AddCpu(int cpu);
  void Drain(const Visit& visit);
  void Stop();
  // Closes the events of tasks that have ended along with all their descendants.
  void Sweep();

  std::vector<int> descriptors() const;
  bool is_machine_wide() const { return scope_ == Scope::kMachine; }

 private:
  struct Unmap {
    std::size_t size;
    void operator()(perf_event_mmap_page* page) const;
  };
  struct Ring {
    int cpu;
    UniqueFd fd;
    std::unique_ptr<perf_event_mmap_page, Unmap> page;
  };

  Result<> OpenRings();
  Result<> OpenRing(int cpu);

  perf_event_attr attributes_{};
  Scope scope_{};
  std::size_t ring_bytes_ = 0;
  bool eager_ = false;
  std::vector<Ring> rings_;
  std::vector<UniqueFd> task_events_;
  std::string wrapped_;  // A record that goes round the end of its ring.
};

}  // namespace pilotlight
