#pragma once

// A virtual thread that leaves its carrier has its frames moved into objects in the heap, a chain
// of StackChunks. They keep their shape there, but point to each other by distances in words.

#include <cstdint>
#include <optional>
#include <vector>

#include "runtimes/hotspot/frame_unwinder.h"
#include "runtimes/hotspot/objects.h"

namespace pilotlight::hotspot {

// A copy of the used part of one.
struct StackChunk {
  StructCopy bytes{0, {}};  // From two words before its innermost frame.
  std::uint64_t end = 0;    // Of its frames, as an offset in `bytes`.
};

struct FrozenStack {
  std::vector<StackChunk> chunks;  // Innermost first.
  Cut cut = Cut::kWhole;
};

// `continuation` is a jdk.internal.vm.Continuation.
FrozenStack ReadFrozenStack(Objects& objects, const Object& continuation);

// Appends the frames, until `steps` has `max_frames`. It sets `steps.cut`, to kWhole at the root.
void WalkFrozenStack(const FrozenStack& stack, CodeCache& code, std::size_t max_frames,
                     Steps& steps);

}  // namespace pilotlight::hotspot
