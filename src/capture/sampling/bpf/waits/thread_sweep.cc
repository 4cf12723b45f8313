#include "capture/sampling/bpf/waits/thread_sweep.h"

#include <sys/uio.h>

#include "base/proc_fs.h"
#include "capture/sampling/bpf/stack_records.h"

namespace pilotlight {
namespace {

constexpr Duration kForgetAfter = 5min;
constexpr Duration kRetryCutStackAfter = 1min;
constexpr std::uint64_t kMaxBytes = std::uint64_t{kMaxCopiedPages} * kStackPageSize;
constexpr std::uint64_t kBytesWhenTopIsUnknown = 64 << 10;

StackCopy CopyStack(const BlockedRecord& record) {
  const std::uint64_t sp = record.state.sp;
  std::uint64_t size = kBytesWhenTopIsUnknown;
  for (const std::uint64_t top : {record.state.thread_pointer, record.main_stack_top}) {
    if (top - sp < 16 * kMaxBytes) size = std::min(top - sp, kMaxBytes);
  }
  std::string bytes(size, '\0');
  const iovec ours{bytes.data(), bytes.size()};
  const iovec theirs{reinterpret_cast<void*>(sp), size};
  bytes.resize(std::max<ssize_t>(process_vm_readv(record.sample.tid, &ours, 1, &theirs, 1, 0), 0));
  StackCopy copy;
  copy.Append({sp}, bytes);
  copy.truncated = bytes.size() == kMaxBytes || bytes.size() == kBytesWhenTopIsUnknown;
  return copy;
}

std::shared_ptr<RawStack> ReadStack(const BlockedRecord& record) {
  auto stack = std::make_shared<RawStack>();
  stack->kernel.assign(record.frames, record.frames + record.kernel_frames);
  if (record.has_user_stack == 0) return stack;
  stack->rest = std::make_unique<RawStack::Unfinished>(record.state, CopyStack(record));
  const RawStack::Blocked blocked{static_cast<int>(record.sample.tid), record.switches};
  if (HasRunSince(blocked.tid, blocked.switches)) {
    stack->rest->copy = {};  // It may be torn.
  } else {
    stack->rest->blocked = blocked;
  }
  return stack;
}

}  // namespace

void ThreadSweep::Run(const Visit& visit) {
  const Instant now = Monotonic::now();
  BlockedRecord record;
  RunIterator(iterator_, {reinterpret_cast<char*>(&record), sizeof record}, [&] {
    Known& known = stacks_[record.sample.tid];
    // The table that it lacked may have been built since.
    const bool is_worth_retrying = known.stack && known.stack->cut == Cut::kNoUnwindInfo &&
                                   now - known.read > kRetryCutStackAfter;
    if (!known.stack || is_worth_retrying || known.process_key != record.sample.process_key ||
        known.switches != record.switches) {
      known = {record.sample.process_key, record.switches, ReadStack(record), now};
    }
    known.seen = now;
    visit(record.sample, SampleOf(record.sample, known.stack));
  });
  std::erase_if(stacks_,
                [now](const auto& entry) { return now - entry.second.seen > kForgetAfter; });
}

}  // namespace pilotlight
