#include "runtimes/script_stack.h"

#include <algorithm>

#include "runtimes/script_reader.h"

namespace pilotlight {
namespace {

struct Loops {
  std::vector<std::uint32_t> depths;  // Ascending.
  bool ends_in_compiled_code = false;
};

Loops FindLoops(const RuntimeSample& sample, const EvalLoop& loop) {
  Loops loops;
  const std::vector<RuntimeAddress>& native = sample.stack.user;
  for (std::uint32_t depth = 0; depth < native.size() && !loops.ends_in_compiled_code; ++depth) {
    const Space::Mapping* mapping = sample.space.Find(native[depth]);
    loops.ends_in_compiled_code = mapping != nullptr && IsGeneratedCode(*mapping);
    if (loops.ends_in_compiled_code || loop.Contains(native[depth])) loops.depths.push_back(depth);
  }
  return loops;
}

const CodeFile* FileAt(const RuntimeSample& sample, std::uint32_t depth) {
  const Space::Mapping* mapping = sample.space.Find(sample.stack.user[depth]);
  return mapping == nullptr ? nullptr : mapping->file.get();
}

// Between the innermost and the outermost of `loops`, other libraries' frames stay.
void HideOuterFrames(const RuntimeSample& sample, std::span<const std::uint32_t> loops) {
  const CodeFile* interpreter = FileAt(sample, loops.front());
  for (std::uint32_t depth = loops.front(); depth < sample.stack.user.size(); ++depth) {
    if (depth >= loops.back() || FileAt(sample, depth) == interpreter) {
      sample.managed().placements.push_back({depth});
    }
  }
}

}  // namespace

void MergeScriptFrames(const RuntimeSample& sample, const ScriptFormat& format,
                       const EvalLoop& loop, const ScriptNamer& name) {
  ManagedStack& managed = sample.managed();
  Loops loops = FindLoops(sample, loop);
  const auto& output = managed.reader_output.at(format.reader);
  if (!output || output->empty() || (output->back() & kScriptUnreadable) != 0) {
    managed.unread |= !loops.depths.empty();
    return;
  }
  // It is starting or ending, or in a thread that runs no script.
  if (loops.depths.empty() && sample.stack.cut == Cut::kWhole) return;

  std::vector<Placement> frames;  // Each depth is the number of the loop's call.
  frames.reserve(output->size() / format.frame_words);
  std::uint32_t call = 0;
  for (std::size_t at = 0; at + format.frame_words < output->size(); at += format.frame_words) {
    const ScriptFrame frame = name(std::span(*output).subspan(at, format.frame_words));
    managed.unread |= !frame;
    frames.push_back({call, frame ? frame : format.unread});
    if (((*output)[at] & kScriptEntry) != 0) ++call;
  }
  if (frames.empty()) return;

  if (loops.depths.empty()) {
    loops.depths.push_back(sample.stack.user.size());  // Beyond where the native walk was cut.
  } else {
    if (loops.ends_in_compiled_code || loops.depths.size() != frames.back().depth + 1) {
      loops.depths.resize(1);
    }
    HideOuterFrames(sample, loops.depths);
    sample.stack.cut = (output->back() & kScriptTooDeep) != 0 ? Cut::kTooDeep : Cut::kWhole;
  }
  for (Placement& frame : frames) {
    frame.depth = loops.depths[std::min<std::size_t>(frame.depth, loops.depths.size() - 1)];
    managed.placements.push_back(std::move(frame));
  }
}

}  // namespace pilotlight
