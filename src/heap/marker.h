#pragma once

// How a sample reaches the profiler, if there is one.

#include "heap/protocol.h"

#pragma GCC visibility push(hidden)

namespace pilotlight::heap {

// Maps our code at kDoorbell, unless something is there. Uprobes work without it.
void InstallDoorbell();

// The program is about to unmap or replace these pages, which might include the doorbell's.
void YieldDoorbell(PageRange range);

// A profiler takes the calling thread's stack here.
void Announce(const Draw& draw);

}  // namespace pilotlight::heap

#pragma GCC visibility pop
