#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/time.h"

namespace pilotlight {

// A sample's first line: "Web Content 12/34 [001] 5.250000: 1000 cycles:u: ...". Any field may be
// missing, and the thread's name may hold blanks, digits and colons.
struct PerfHeading {
  std::string_view thread;
  std::string_view pid;
  std::string_view tid;
  std::string_view identity;  // The line as far as it holds those three.
  std::optional<Duration> time;
  std::optional<std::int64_t> period;
  std::string_view event;
  std::string_view rest;  // A tracepoint's fields, or the one frame of a sample without a stack.

  static std::optional<PerfHeading> Parse(std::string_view line);
  // For text that is known by its place to be one, and may be only a name or an event.
  static PerfHeading ParseKnown(std::string_view text);

  // With neither, only the frames that follow tell the line from any other text.
  bool has_time_or_event() const { return time || !event.empty(); }
};

// "7f3a12 main+0x1f (/usr/bin/app)"
struct PerfFrameLine {
  std::uint64_t address = 0;
  std::string_view symbol;  // Empty if unknown.
  std::string_view path;    // Likewise.
  bool has_path_field = false;
  bool inlined = false;

  static std::optional<PerfFrameLine> Parse(std::string_view line);
};

// What `-F` can add on a line after a frame: its source, its instruction or the registers.
bool IsPerfDetail(std::string_view line);

}  // namespace pilotlight
