#pragma once

#include "capture/runtimes/process_memory.h"
#include "unwind/walker.h"

namespace pilotlight {

// What NoteTaker::source points to. Reads try the copy of the stack first.
struct NoteSource {
  const StackCopy& stack;
  const ProcessMemory& memory;
};

}  // namespace pilotlight
