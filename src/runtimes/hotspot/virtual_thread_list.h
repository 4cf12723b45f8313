#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "runtimes/hotspot/objects.h"

namespace pilotlight::hotspot {

// Draws random samples from the JDK's own collections of virtual threads, which thread dumps use.
// The work does not grow with their number.
class VirtualThreadList {
 public:
  struct Drawn {
    std::uint64_t thread = 0;  // Its object. It may be a platform thread's.
    double one_in = 1;
    int fd = -1;  // What it waits for, if it is from InPollers.
  };

  explicit VirtualThreadList(Objects& objects) : objects_(objects) {}

  // Whether the program has ever made a virtual thread.
  bool IsInUse();

  // About `count` of all those that have started and not ended. Nothing if they are not listed.
  std::optional<std::vector<Drawn>> All(std::size_t count);
  // About `count` of those that wait for a descriptor.
  std::vector<Drawn> InPollers(std::size_t count);

 private:
  // A part of a ConcurrentHashMap's table.
  struct Bins {
    std::vector<std::uint64_t> heads;  // Of the bins that are not empty.
    double one_in = 1;
  };
  struct Entry {
    Object node;
    double one_in = 1;
  };

  Bins ReadBins(const Object& map, std::uint32_t max_slots);
  std::vector<Entry> Draw(std::vector<Bins> tables, std::size_t count);
  void AddChain(std::uint64_t head, double one_in, std::vector<Entry>& entries);
  Object MapOfContainer(const Object& container);

  Objects& objects_;
  bool is_in_use_ = false;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace pilotlight::hotspot
