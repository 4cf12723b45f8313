#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "capture/model/events.h"
#include "capture/sampling/bpf/bpf_object.h"
#include "capture/sampling/bpf/programs/look_records.h"
#include "capture/sampling/bpf/programs/rust_locks.h"
#include "capture/sampling/bpf/waits/wait_subjects.h"

struct ring_buffer;

namespace pilotlight {

struct ThreadReading {
  ThreadLook look;
  // Its stack and its wait, with a span from when it left the CPU. Nothing if it was running.
  std::optional<RawSample> sample;
};

// Runs the programs that look at threads (programs/look.h and state_samples.h).
class ThreadReader {
 public:
  // `changed` is null for a thread that has been blocked since the last look.
  using Visit = std::function<void(int tid, Instant time, const ThreadLook* changed)>;

  ThreadReader(BpfObject& object, WaitSubjects& subjects, RustRwLocks& rust_rwlocks);
  static void Prepare(BpfObject& object, bool samples_holders);
  Result<> Attach();

  // At every thread of the target. Ask for ThreadCpuTime just before: that sets the scheduler's
  // clock, against which the threads' timestamps are read.
  void Look(const Visit& visit);

  // From now on the clock's ticks sample the states of these threads.
  void Watch(std::span<const WatchedThread> threads);
  // Replaces `states` by those since the last call.
  void TakeStates(std::vector<StateSample>& states);

  // Nothing if the thread has gone.
  std::optional<ThreadReading> Read(int tid);
  // Interrupts the thread's CPU. If it is still on that, its sample arrives through the ring.
  bool SampleRunning(const ThreadLook& look);
  // The wait that the last look found it in is for a lock.
  void MarkLockWait(int tid);

 private:
  BpfObject& object_;
  WaitSubjects& subjects_;
  RustRwLocks& rust_rwlocks_;
  BpfLink looks_;
  WatchList* watch_list_ = nullptr;
  std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> state_ring_;
  std::vector<StateSample>* taken_ = nullptr;
  std::vector<char> buffer_;
};

}  // namespace pilotlight
