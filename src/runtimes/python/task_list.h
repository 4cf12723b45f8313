#pragma once

#include <optional>
#include <random>
#include <vector>

#include "runtimes/python/objects.h"

namespace pilotlight::python {

// Draws samples of the tasks of asyncio, whichever loop runs them, at a cost that does not grow
// with their number.
class TaskList {
 public:
  struct Drawn {
    Object task = 0;
    double one_in = 1;
  };
  struct Task {
    Object coroutine = 0;
    Object future = 0;    // That it awaits. Zero if it is running, ready or done.
    Object callback = 0;  // The first that is to be called when it is done.
  };

  explicit TaskList(Objects& objects) : objects_(objects) {}

  bool IsImported() { return objects_.Module("asyncio.tasks") != 0; }
  // All of them if there are no more than `wanted`, and else about that many. Some may be done.
  // Nothing if they are not kept as we know it.
  std::optional<std::vector<Drawn>> Draw(std::size_t wanted, Instant now);
  // Nothing unless it is a task.
  std::optional<Task> Read(Object task);

 private:
  std::optional<std::vector<Drawn>> DrawFromSet(std::size_t wanted, Instant now);
  std::optional<std::vector<Drawn>> DrawFromLists(std::size_t wanted, Instant now);
  std::vector<std::uint64_t> ListHeads(Instant now);
  Object TaskOfNode(std::uint64_t node);
  void TakeCensus(std::span<const std::uint64_t> starts, std::span<const std::uint64_t> heads,
                  Instant now);

  Objects& objects_;
  std::minstd_rand random_{std::random_device()()};
  std::size_t coroutine_word_ = 0;  // Its position in a task differs between patch releases.
  Instant found_;                   // When the next two were looked for.
  Object set_ = 0;
  std::vector<std::uint64_t> heads_;
  std::uint64_t node_offset_ = 0;
  std::vector<std::uint64_t> census_;  // The nodes of all but the newest.
  Instant next_census_;
};

}  // namespace pilotlight::python
