#include "runtimes/hotspot/lock_owners.h"

#include <algorithm>

namespace pilotlight::hotspot {
namespace {

constexpr Field kBlocker{Classes::kThread, "parkBlocker"};
constexpr Field kJavaThread{Classes::kThread, "eetop"};
constexpr Field kCarrier{Classes::kVirtualThread, "carrierThread"};
constexpr Field kOwner{"java/util/concurrent/locks/AbstractOwnableSynchronizer",
                       "exclusiveOwnerThread"};
constexpr Field kState{"java/util/concurrent/locks/AbstractQueuedSynchronizer", "state"};
constexpr Field kLongState{"java/util/concurrent/locks/AbstractQueuedLongSynchronizer", "state"};
// Of the threads that hold a read lock, it records only this one.
constexpr Field kFirstReader{"java/util/concurrent/locks/ReentrantReadWriteLock$Sync",
                             "firstReader"};

// A monitor's owner, if that took the lock before it had a monitor and has not noticed yet.
constexpr std::uint64_t kAnonymous = 1;

}  // namespace

std::optional<LockOwners::Owner> LockOwners::ForThread(std::uint64_t thread) {
  const auto word = [&](std::uint32_t offset) {
    return objects_.memory().Read<std::uint64_t>(thread + offset).value_or(0);
  };
  if (thread == 0) return Owner{};
  if (const std::uint64_t monitor = word(layout_.thread.pending_monitor)) return OfMonitor(monitor);
  return ForParked(objects_.At(objects_.Resolve(word(layout_.thread.current))));
}

std::optional<LockOwners::Owner> LockOwners::ForParked(const Object& thread) {
  const Object lock = objects_.Get(thread, kBlocker);
  if (!lock) return Owner{};  // It has woken.
  if (!lock.Has(kOwner)) return std::nullopt;
  Object owner = objects_.Get(lock, kOwner);
  if (!owner) owner = objects_.Get(lock, kFirstReader);
  if (!owner) {
    const bool is_free =
        lock.Number<std::int32_t>(kState) == 0 && lock.Number<std::int64_t>(kLongState) == 0;
    return is_free ? std::optional(Owner{}) : std::nullopt;
  }
  if (owner.Has(kCarrier)) {
    const std::uint64_t address = owner.address();
    owner = objects_.Get(owner, kCarrier);
    if (!owner) return Owner{.unmounted = address};
  }
  const auto java_thread = owner.Number<std::uint64_t>(kJavaThread);
  if (java_thread == 0) return std::nullopt;  // It ended without releasing the lock.
  return Owner{threads_.IsThread(java_thread) ? java_thread : 0};
}

std::string LockOwners::DistinctName(std::uint64_t waiter, const std::string& name) {
  constexpr std::size_t kLongestCycle = 8;
  constexpr std::size_t kMaxWaiters = 4096;
  if (waiter == 0) return name;
  if (last_names_.size() >= kMaxWaiters) last_names_.clear();
  const auto holder_for = [&](std::uint64_t thread) {
    return ForThread(thread).value_or(Owner{}).thread;
  };
  std::vector<std::string> taken;
  std::uint64_t thread = holder_for(waiter);
  for (; thread != 0 && thread != waiter && taken.size() < kLongestCycle;
       thread = holder_for(thread)) {
    taken.push_back(last_names_[thread]);
  }
  std::string distinct = name;
  for (int number = 2; thread == waiter && std::ranges::count(taken, distinct) != 0; ++number) {
    distinct = fmt::format("{} #{}", name, number);
  }
  return last_names_[waiter] = distinct;
}

std::optional<LockOwners::Owner> LockOwners::OfMonitor(std::uint64_t monitor) {
  const auto& fields = layout_.monitor;
  const StructCopy copy(objects_.memory(), monitor,
                        std::max({fields.object, fields.owner, fields.stack_locker}) + 8);
  const std::uint64_t owner = copy.At(fields.owner);
  if (owner == 0) return Owner{};
  if (owner == kAnonymous) {
    const std::uint64_t locker = fields.stack_locker == 0 ? 0 : copy.At(fields.stack_locker);
    return Owner{locker != 0 ? WithStackAt(locker)
                             : WithLockOn(objects_.Resolve(copy.At(fields.object)))};
  }
  // Before 25 it is the thread, or a lock record on that thread's stack.
  if (layout_.thread.owner_id == 0) {
    return Owner{threads_.IsThread(owner) ? owner : WithStackAt(owner)};
  }
  const std::uint64_t thread = FindThread(layout_.thread.owner_id, 8,
                                          [&](const StructCopy& id) { return id.At(0) == owner; });
  if (thread == 0) return std::nullopt;  // A virtual thread that has no carrier.
  return Owner{thread};
}

template <class Test>
std::uint64_t LockOwners::FindThread(std::uint32_t offset, std::size_t size, Test test) {
  if (last_found_ != 0 && test(StructCopy(objects_.memory(), last_found_ + offset, size)) &&
      threads_.IsThread(last_found_)) {
    return last_found_;
  }
  threads_.List();
  const std::vector<StructCopy> copies = threads_.FieldOfEach(offset, size);
  const auto found = std::ranges::find_if(copies, test);
  return found == copies.end() ? 0 : last_found_ = found->address() - offset;
}

std::uint64_t LockOwners::WithStackAt(std::uint64_t address) {
  const auto& fields = layout_.thread;
  const auto [first, last] = std::minmax(fields.stack_base, fields.stack_size);
  return FindThread(first, last + 8 - first, [&, start = first](const StructCopy& bounds) {
    return bounds.At(fields.stack_base - start) - address <= bounds.At(fields.stack_size - start);
  });
}

std::uint64_t LockOwners::WithLockOn(std::uint64_t object) {
  constexpr std::uint32_t kCapacity = 8;
  const auto& fields = layout_.lock_stack;
  const std::uint32_t start = layout_.thread.lock_stack;
  if (object == 0 || start == 0) return 0;
  return FindThread(start, fields.base + 8 * kCapacity, [&](const StructCopy& stack) {
    // The top is an offset in the thread.
    const std::uint64_t top = stack.At<std::uint32_t>(fields.top) - start;
    for (std::uint64_t at = fields.base; at < std::min(top, stack.size()); at += 8) {
      if (stack.At(at) == object) return true;
    }
    return false;
  });
}

}  // namespace pilotlight::hotspot
