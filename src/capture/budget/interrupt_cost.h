#pragma once

#include "base/time.h"

namespace pilotlight {

// How long a clock event's interrupt holds up a program, before any work of ours. It is in no
// process's account, and differs fourfold between virtual machines.
// This takes 3 ms of the calling thread, and gives zero if the kernel refuses the event.
Duration TimeAnInterrupt();

}  // namespace pilotlight
