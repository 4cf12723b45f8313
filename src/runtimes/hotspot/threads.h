#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/monotonic.h"
#include "runtimes/hotspot/objects.h"

namespace pilotlight::hotspot {

// The JVM's list of the threads that can run Java. One is known by the address of its JavaThread,
// and a `tid` here is the one that the JVM knows, in its own PID namespace.
class Threads {
 public:
  explicit Threads(Objects& objects)
      : objects_(objects), layout_(objects.layout()), memory_(objects.memory()) {}

  // Zero if there is none.
  std::uint64_t WithTid(int tid) { return Find(tid); }
  std::uint64_t WithPthread(std::uint64_t pthread) { return Find(pthread); }
  int TidOf(std::uint64_t thread) const;
  bool IsThread(std::uint64_t address) {
    return address != 0 && WithTid(TidOf(address)) == address;
  }
  // Its java.lang.Thread.
  Object ObjectOf(std::uint64_t thread);

  // All of them, as they are now.
  std::span<const std::uint64_t> List();
  // The same bytes of each one in the last List.
  std::vector<StructCopy> FieldOfEach(std::uint32_t offset, std::size_t size) const;

 private:
  std::uint64_t Word(std::uint64_t address) const;
  // By either id. No tid is as large as an address.
  std::uint64_t Find(std::uint64_t id);

  Objects& objects_;
  const ObjectLayout& layout_;
  const ProcessMemory& memory_;
  std::vector<std::uint64_t> list_;
  std::vector<std::uint64_t> indexed_;  // The list that `by_id_` was made from.
  Instant indexed_at_;
  std::unordered_map<std::uint64_t, std::uint64_t> by_id_;
};

// The whole names of threads, of which the kernel keeps 15 bytes.
class ThreadNames {
 public:
  ThreadNames(Threads& threads, Objects& objects) : threads_(threads), objects_(objects) {}

  // `tid` is in our PID namespace. Empty if the kernel's name is whole, or is not the start of
  // Java's.
  std::string Find(int tid, std::string_view kernel_name, Instant now);

 private:
  struct Known {
    std::string name;
    Instant due;
  };

  Threads& threads_;
  Objects& objects_;
  std::unordered_map<int, Known> known_;
};

}  // namespace pilotlight::hotspot
