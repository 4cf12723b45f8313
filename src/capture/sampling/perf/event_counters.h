#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "capture/options.h"
#include "capture/sampling/perf_event.h"

namespace pilotlight {

struct Count {
  std::string_view event;
  std::optional<std::uint64_t> value;  // Scaled up to the whole time if the counter was shared.
  double counted_share = 1;            // Of the time, when events outnumber the CPU's counters.
  std::string_view absence;            // Why there is no value.
};

// A source of some of the target's totals that is cheaper than perf's counters.
class CountSource {
 public:
  virtual ~CountSource() = default;
  virtual std::vector<Count> ReadCounts() = 0;
};

// What the kernel reports of a counter. It is running only while the CPU has room for it.
struct CounterReading {
  std::uint64_t value = 0;
  std::uint64_t enabled_nanos = 0;
  std::uint64_t running_nanos = 0;
};

// One event's total over the tasks or CPUs on which it was counted.
Count AddUpReadings(std::string_view event, std::span<const CounterReading> readings);

// Totals of the target's events, without sampling. A command is counted from its exec.
class EventCounters {
 public:
  static Result<EventCounters> Open(const Target& target, std::span<const Count> left_out = {});

  // Since Open, for every event, in the order that `stat` shows them.
  std::vector<Count> Read() const;

 private:
  struct Event {
    EventKind kind;
    std::vector<UniqueFd> fds;
    std::string_view absence;
  };
  std::vector<Event> events_;
};

}  // namespace pilotlight
