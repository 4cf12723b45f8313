#include "capture/sampling/bpf/waits/blocked_stack.h"

#include <sys/uio.h>

#include <array>

#include "runtimes/process_memory.h"

namespace pilotlight {
namespace {

constexpr std::uint64_t kMaxBytes = std::uint64_t{kMaxCopiedPages} * kStackPageSize;
constexpr std::uint64_t kBytesWhenTopIsUnknown = 64 << 10;
constexpr std::uint64_t kRedZone = 128;  // An epilogue's rules refer to slots that it has popped.

StackCopy CopyStack(int tid, const BlockedRecord& record) {
  const std::uint64_t sp = record.state.sp;
  const std::uint64_t start = sp - std::min(sp % kStackPageSize, kRedZone);
  std::uint64_t size = kBytesWhenTopIsUnknown;
  for (const std::uint64_t top : {record.state.thread_pointer, record.main_stack_top}) {
    if (top - sp < 16 * kMaxBytes) size = std::min(top - start, kMaxBytes);
  }
  std::string bytes(size, '\0');
  const iovec ours{bytes.data(), bytes.size()};
  const iovec theirs{reinterpret_cast<void*>(start), size};
  bytes.resize(std::max<ssize_t>(process_vm_readv(tid, &ours, 1, &theirs, 1, 0), 0));
  StackCopy copy;
  copy.Append({start}, bytes);
  copy.truncated = bytes.size() == kMaxBytes || bytes.size() == kBytesWhenTopIsUnknown;
  return copy;
}

}  // namespace

std::shared_ptr<RawStack> CopyUserStack(int tid, const BlockedRecord& record) {
  auto stack = std::make_shared<RawStack>();
  if (record.has_user_stack != 0) {
    stack->rest = std::make_unique<RawStack::Unfinished>(record.state, CopyStack(tid, record));
  }
  return stack;
}

std::uint64_t RustLockOf(const BlockedRecord& record, RustRwLocks& known) {
  const std::uint64_t futex = record.possible_rust_lock;
  if (futex == 0) return 0;
  const LiveMemory memory(static_cast<int>(record.sample.tid));
#ifdef UNWIND_ARM64
  const auto value = static_cast<std::uint32_t>(record.saved.x[2]);
  const std::uint64_t returns_to = record.saved.x[30];
#else
  const auto value = static_cast<std::uint32_t>(record.saved.dx);
  const std::uint64_t returns_to = memory.Read<std::uint64_t>(record.saved.sp).value_or(0);
#endif
  if (value == 2) {
    const auto code = memory.Read<std::array<__u8, kRustCallBytes>>(returns_to - kRustCallBytes);
    if (code && PassesConstantTwo(code->data()) != 0) return futex;
  }
  const auto word_before = memory.Read<std::uint32_t>(futex - sizeof(std::uint32_t));
  const std::uint64_t process = record.sample.process_key;
  return IsRustRwLock(&known, process, futex, value, word_before.value_or(0)) != 0 ? futex : 0;
}

void SetLock(std::uint64_t futex, WaitDetails& details) {
  details.futex = futex;
  details.stream = kStreamLock;
  details.flags |= kWaitCertainLock;
}

}  // namespace pilotlight
