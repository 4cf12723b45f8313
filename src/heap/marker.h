#pragma once

// How a sample reaches the profiler, if there is one.

#include "heap/protocol.h"

#pragma GCC visibility push(hidden)

namespace pilotlight::heap {

// Maps our code at kBreakpointAddress, unless something is there. Uprobes work without it.
void InstallBreakpointPage();

// The program is about to unmap or replace these pages, which might include the breakpoint page.
void YieldBreakpointPage(PageRange range);

// A profiler takes the calling thread's stack here.
void ReportAllocation(const AllocationInfo& info);

}  // namespace pilotlight::heap

#pragma GCC visibility pop
