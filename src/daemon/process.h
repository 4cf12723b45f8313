#pragma once

// What a long-running command does to its own process.

#include "base/result.h"
#include "base/unique_fd.h"

namespace pilotlight {

// Blocks SIGINT, SIGTERM and SIGHUP, and returns the signalfd at which they arrive instead. Call it
// before any thread starts.
Result<UniqueFd> CatchStopSignals();
// Returns at the first signal. A second one ends the process at once.
void AwaitStopSignal(int signals);

// A descriptor that is readable once the process has exited.
UniqueFd WatchProcess(int pid);

// Has the OOM killer choose this process before any that it profiles. Children inherit that, so
// fork a user's command first.
void VolunteerForOomKill();

// Gives up every capability for good, and after sudo becomes the user who ran it.
Result<> DropPrivileges();

}  // namespace pilotlight
