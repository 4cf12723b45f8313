#pragma once

// A gauge's sample that comes with a time but no length. Left so, those of different processes
// would never coincide, and would be averaged where they must be added.

#include <vector>

#include "profile/batch.h"

namespace pilotlight {

// The shortest time between two snapshots of one stack with the same labels; zero if none repeats.
// Sorts `snapshots` by those, and then by time.
Duration SnapshotInterval(std::vector<Sample*>& snapshots);

// Makes each hold until its next one, or for one interval. One that does not repeat holds for all
// of `window`.
void HoldSnapshots(std::vector<Sample*> snapshots, TimeRange window);

}  // namespace pilotlight
