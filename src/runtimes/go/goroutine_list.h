#pragma once

#include <optional>
#include <random>
#include <span>
#include <vector>

#include "runtimes/go/program.h"
#include "runtimes/scattered_reader.h"

namespace pilotlight::go {

// One of the runtime's g, as it was a moment ago.
struct Goroutine {
  enum class State { kUnreadable, kDead, kRunning, kRunnable, kInSystemCall, kParked };

  std::uint64_t index = 0;  // In the runtime's list. A dead one's place is given to a new one.
  std::uint64_t address = 0;
  State state = State::kUnreadable;
  std::uint64_t stack_low = 0;
  std::uint64_t stack_high = 0;
  std::uint64_t sp = 0;  // Where it stopped, as is the next; meaningless while it runs.
  std::uint64_t pc = 0;
  std::uint64_t entry = 0;
  std::uint64_t labels = 0;
  Instant parked_before;          // The collector notes this. Zero if it has not come by yet.
  std::uint64_t fingerprint = 0;  // It changes whenever the goroutine has run.
  std::uint64_t shape = 0;        // Alike for all that are parked in the same place.
};

// The runtime's list of goroutines, of which only the places asked for are read.
class GoroutineList {
 public:
  static constexpr std::uint64_t kMaxSize = 16 << 20;

  GoroutineList(const Program& program, const ProcessMemory& memory)
      : program_(program), memory_(memory), reader_(memory) {}

  // Reads where the list is now. False if that makes no sense.
  bool Refresh();
  std::uint64_t size() const { return slice_.size; }

  // Those at these places, of which only `index` and `address` are set.
  std::vector<Goroutine> Locate(std::span<const std::uint64_t> indices);
  // Fills in the rest.
  void Read(std::span<Goroutine> goroutines);

  // `count` places, evenly spread, among which each is as likely as any other. At most size().
  std::vector<std::uint64_t> DrawPlaces(std::uint64_t count);
  // Reads `count`, or all, going on from `cursor`, from the newest to the oldest.
  std::vector<Goroutine> ReadNext(std::uint64_t count, std::uint64_t& cursor);

 private:
  struct Slice {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
  };

  const Program& program_;
  const ProcessMemory& memory_;
  ScatteredReader reader_;
  Slice slice_;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace pilotlight::go
