#include "runtimes/python/thread_locks.h"

#include <algorithm>

#include "runtimes/python/thread_states.h"

namespace pilotlight::python {
namespace {

constexpr std::uint64_t kLockState = 16;  // A pointer to a semaphore, or else a PyMutex.
constexpr std::uint64_t kLockOwner = 24;  // Of an RLock.
constexpr std::size_t kMaxSearches = 256;
constexpr std::size_t kMaxSearchedFrames = 2000;
// A lock that is taken by `acquire` is in no `with`, and is then seldom searched for.
constexpr int kMaxMisses = 16;

// Conditions, and so events, queues and futures, sleep on a lock of their own, as joins once did.
bool IsSignal(const LineText& waiter) {
  const std::string_view function = waiter.function;
  return waiter.file.ends_with("/threading.py") &&
         (function.ends_with("wait") || function.ends_with("_wait_for_tstate_lock") ||
          function.ends_with("_shutdown"));
}

}  // namespace

void ThreadLocks::Identify(const PythonLockWait& wait, const ManagedFrame& waiter,
                           ManagedStack& stack) {
  const LineText& line = waiter.lines.front();
  if (IsSignal(line)) return;
  const Instant now = Monotonic::now();
  objects_.Expire(now);
  const Objects::Type& type = objects_.TypeAt(wait.type);
  const bool is_reentrant = objects_.Derives(type, "_thread.RLock");
  if (!is_reentrant && type.name != "_thread.lock") return;
  const Scope scope{wait.globals, {wait.arguments[0], wait.arguments[1]}};
  stack.lock = names_.NameOf(wait.lock, is_reentrant ? "threading.RLock" : "threading.Lock", scope,
                             line.function, now);
  stack.lock_address = wait.lock;
}

std::optional<LockHolder> ThreadLocks::HolderOf(const LockWaiter& waiter) {
  if (IsInGil(&objects_.layout(), waiter.futex.value) != 0) return HolderOfGil();
  if (waiter.managed == nullptr || waiter.managed->lock_address == 0) return std::nullopt;
  const Object lock = waiter.managed->lock_address;
  frames_.Expire(Monotonic::now());
  if (objects_.Derives(objects_.TypeOf(lock), "_thread.RLock")) {
    return LockHolder{.pthread = objects_.Word(lock + kLockOwner)};
  }
  return IsLocked(lock, waiter.futex) ? ThreadInsideWith(lock) : LockHolder{};
}

LockHolder ThreadLocks::HolderOfGil() const {
  const PythonLayout& layout = objects_.layout();
  const auto gil = objects_.memory().Read<std::array<std::uint64_t, 3>>(layout.gil);
  if (!gil || static_cast<std::uint32_t>((*gil)[kPyGilLocked / 8]) != 1) return {};
  return {.pthread = objects_.Word((*gil)[kPyGilHolder / 8] + layout.thread_id)};
}

bool ThreadLocks::IsLocked(Object lock, RuntimeAddress futex) const {
  const std::uint64_t state = objects_.Word(lock + kLockState);
  if (state != futex.value) return state % 2 != 0;
  return static_cast<std::int32_t>(objects_.Word(state)) <= 0;  // The semaphore's count.
}

// A plain lock records no owner, but the owner's frame records the lock.
std::optional<LockHolder> ThreadLocks::ThreadInsideWith(Object lock) {
  if (searches_.size() > kMaxSearches) searches_.clear();
  Search& search = searches_[lock];
  ++search.misses;
  if (search.misses > kMaxMisses && search.misses % kMaxMisses != 0) return std::nullopt;
  std::vector<ThreadState> threads = ThreadStates(objects_);
  std::ranges::stable_partition(
      threads, [&](const ThreadState& thread) { return thread.address == search.last_holder; });
  std::size_t searched = 0;
  for (const ThreadState& thread : threads) {
    for (const LiveFrame& frame : frames_.OfThread(thread.address)) {
      ++searched;
      if (!frames_.IsInsideWith(frame, lock)) continue;
      search = {thread.address};
      return LockHolder{.pthread = thread.pthread};
    }
    if (searched > kMaxSearchedFrames) break;
  }
  return std::nullopt;
}

}  // namespace pilotlight::python
