#pragma once

// Puts Ruby's or PHP's frames among the native ones. Their compilers' code has neither unwind
// tables nor frame pointers, so a native walk ends there. For a function to have one stack whether
// or not it was compiled, the script's outermost frame is the root, and the interpreter's own
// functions show only below the innermost. Built-in functions have frames in the script.

#include <cstdint>
#include <functional>
#include <span>

#include "runtimes/eval_loop.h"
#include "runtimes/runtime.h"

namespace pilotlight {

using ScriptFrame = std::shared_ptr<const ManagedFrame>;

// Names one frame of a reader's output. Null if it could not be read.
using ScriptNamer = std::function<ScriptFrame(std::span<const std::uint64_t>)>;

struct ScriptFormat {
  ReaderId reader{};
  std::size_t frame_words = 0;
  ScriptFrame unread;  // Stands for a frame without a name, so that its callers keep their places.
};

void MergeScriptFrames(const RuntimeSample& sample, const ScriptFormat& format,
                       const EvalLoop& loop, const ScriptNamer& name);

}  // namespace pilotlight
