#pragma once

// Which fields a record has depends on its event's `sample_type`: see perf_event_open(2).

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "formats/perf/data/file.h"

namespace pilotlight::perf {

// Zero if the record does not say. Events in one file agree on where the id is.
std::uint64_t EventIdOf(const Record& record, const perf_event_attr& any_attr);
std::optional<std::uint64_t> TimeOf(const Record& record, const perf_event_attr& attr);

struct SampleFields {
  std::uint64_t address = 0;
  std::int32_t pid = -1;
  std::int32_t tid = -1;
  std::uint64_t period = 0;
  std::vector<std::uint64_t> chain;      // Innermost first, with perf's context markers.
  std::vector<std::uint64_t> registers;  // Of user space; empty unless it is 64-bit.
  std::string_view stack;                // From the stack pointer up.
  bool stack_is_full = false;            // The copy took all the room that it was given.

  // Nothing if the record is too short.
  static std::optional<SampleFields> Parse(std::string_view body, const perf_event_attr& attr);
};

}  // namespace pilotlight::perf
