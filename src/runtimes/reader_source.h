#pragma once

#include "runtimes/process_memory.h"
#include "unwind/walker.h"

namespace pilotlight {

// What ReaderContext::source points to. Reads try the copy of the stack first.
struct ReaderSource {
  const StackCopy& stack;
  const ProcessMemory& memory;
};

}  // namespace pilotlight
