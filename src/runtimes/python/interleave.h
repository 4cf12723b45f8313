#pragma once

// Puts Python's frames in their order among the native ones. Each call of the evaluation loop has
// one native frame, and from 3.11 on may run any number of Python frames.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "profile/frame.h"
#include "runtimes/managed_stack.h"

namespace pilotlight::python {

struct PythonStack {
  // Innermost first. Each `depth` is the number of the loop's call, counted likewise. Every call
  // has at least one, if only a null one.
  std::vector<Placement> frames;
  bool too_deep = false;  // The outermost are missing.

  std::size_t calls() const { return frames.empty() ? 0 : frames.back().depth + 1; }
};

struct NativeStack {
  std::uint32_t size = 0;
  Cut cut = Cut::kWhole;
  std::vector<std::uint32_t> loops;      // The depths of the evaluation loop's frames, ascending.
  std::vector<std::uint32_t> greenlets;  // Likewise for those in greenlet's library.
};

// Adds to `placements`, and returns how the stack now ends. Nothing if the two do not fit.
std::optional<Cut> Interleave(const PythonStack& python, const NativeStack& native,
                              std::vector<Placement>& placements);

}  // namespace pilotlight::python
