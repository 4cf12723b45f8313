#pragma once

#include <optional>

#include "runtimes/hotspot/reader.h"
#include "runtimes/hotspot/stack_chunks.h"
#include "runtimes/hotspot/threads.h"

namespace pilotlight::hotspot {

// If some of a virtual thread's frames are still in the heap, its outermost frame on the stack
// returns to a stub, the return barrier. This puts there the frames that the reader copied. Without
// them, the stack is cut there.
void InsertFrozenFrames(const std::optional<std::vector<std::uint64_t>>& reader_output,
                        CodeCache& code, std::size_t max_frames, Steps& steps);

// For the reader. Nothing if the JVM or its C library keeps things elsewhere.
std::optional<HotSpotLayout> FindReaderLayout(const Layout& layout, Objects& objects,
                                              Threads& threads);

}  // namespace pilotlight::hotspot
