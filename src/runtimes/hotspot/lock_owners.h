#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

#include "runtimes/hotspot/threads.h"

namespace pilotlight::hotspot {

// Reads from a lock who holds it.
class LockOwners {
 public:
  // With neither, nobody holds the lock just now.
  struct Owner {
    std::uint64_t thread = 0;     // Its JavaThread, or that of its carrier.
    std::uint64_t unmounted = 0;  // The object of a virtual thread that has no carrier.
  };

  LockOwners(Threads& threads, Objects& objects)
      : threads_(threads), objects_(objects), layout_(objects.layout()) {}

  // Each is nothing if the lock does not record its owner.
  // Of the monitor, or else the java.util.concurrent lock, that a JavaThread waits for.
  std::optional<Owner> ForThread(std::uint64_t thread);
  // Of the lock on which a java.lang.Thread has parked.
  std::optional<Owner> ForParked(const Object& thread);

  // A lock is named by the method that takes it, so two of a deadlock may have one name, which
  // would hide the cycle. For a JavaThread that is blocked, this numbers such a name.
  std::string DistinctName(std::uint64_t waiter, const std::string& name);

 private:
  std::optional<Owner> OfMonitor(std::uint64_t monitor);
  // The first thread for whose `size` bytes at `offset` it returns true, or zero.
  template <class Test>
  std::uint64_t FindThread(std::uint32_t offset, std::size_t size, Test test);
  std::uint64_t WithStackAt(std::uint64_t address);
  std::uint64_t WithLockOn(std::uint64_t object);

  Threads& threads_;
  Objects& objects_;
  const ObjectLayout& layout_;
  std::uint64_t last_found_ = 0;  // A holder is asked for many times in a row.
  std::unordered_map<std::uint64_t, std::string> last_names_;  // By waiter.
};

}  // namespace pilotlight::hotspot
