#pragma once

// `perf script -F` can leave out every field that marks a line as a sample's heading. What is left
// to go by is the column of addresses, and the blank line after each stack.

#include <optional>
#include <string_view>

#include "formats/text/lines.h"

namespace pilotlight {

enum class PerfLayout {
  kHeadedStacks,
  kBareStacks,
  kLineForEachSample,
};

// Judges by the first lines. Nothing if they have no column of addresses.
std::optional<PerfLayout> FindPerfLayout(std::string_view text);

// The part of the line from its padded address on; empty if it has none.
std::string_view FromPaddedAddress(const LineReader& lines);

// Whether the line is a stack's frame just as perf indents and pads it.
bool IsPaddedFrame(const LineReader& lines);

}  // namespace pilotlight
