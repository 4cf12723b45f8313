#include "capture/sampling/bpf/waits/thread_sweep.h"

#include <bit>

#include "base/proc_fs.h"
#include "capture/model/thread_cpu_time.h"
#include "capture/sampling/bpf/stack_records.h"
#include "capture/sampling/bpf/waits/blocked_stack.h"
#include "capture/sampling/bpf/waits/scheduler_frames.h"

namespace pilotlight {
namespace {

constexpr Duration kForgetAfter = 5min;
constexpr Duration kRetryCutStackAfter = 1min;

std::shared_ptr<RawStack> ReadStack(const BlockedRecord& record) {
  const RawStack::Blocked blocked{static_cast<int>(record.sample.tid), record.switches};
  std::shared_ptr<RawStack> stack = CopyUserStack(blocked.tid, record);
  stack->kernel = KernelFramesOf(record);
  if (!stack->rest) return stack;
  if (HasRunSince(blocked.tid, blocked.switches)) {
    stack->rest->copy = {};  // It may be torn.
  } else {
    stack->rest->blocked = blocked;
  }
  return stack;
}

}  // namespace

void ThreadSweep::Run(const Visit& visit) {
  ThreadCpuTime();  // Sets the scheduler's clock, against which the threads' timestamps are read.
  const Instant now = Monotonic::now();
  BlockedRecord record;
  RunIterator(iterator_, {reinterpret_cast<char*>(&record), sizeof record}, [&] {
    const auto tid = static_cast<int>(record.sample.tid);
    Known& known = stacks_[tid];
    // The table that it lacked may have been built since.
    const bool is_worth_retrying = known.stack && known.stack->cut == Cut::kNoUnwindInfo &&
                                   now - known.read > kRetryCutStackAfter;
    if (!known.stack || is_worth_retrying || known.process_key != record.sample.process_key ||
        known.switches != record.switches) {
      known = {record.sample.process_key, record.switches, ReadStack(record),
               RustLockOf(record, rust_rwlocks_), now};
    }
    known.seen = now;
    auto details = std::bit_cast<WaitDetails>(record.sample.details);
    if (known.rust_lock != 0) SetLock(known.rust_lock, details);
    visit(details, record.sample.weight, SampleOf(record.sample, known.stack));
  });
  std::erase_if(stacks_,
                [now](const auto& entry) { return now - entry.second.seen > kForgetAfter; });
}

}  // namespace pilotlight
