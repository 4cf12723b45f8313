#pragma once

#include <span>

#include "analysis/diff/diff.h"

namespace pilotlight {

// For runs that were made in pairs, each pair in a random order: `base[i]` beside `next[i]`. The
// scatter between pairs is then all the noise there is, so nothing is assumed of the machine.
// It needs two pairs or more, and samples on both sides.
Diff ComputePairedDiff(std::span<const DiffRun> base, std::span<const DiffRun> next,
                       const DiffOptions& options);

// Whether more pairs would not matter: a row has grown by over `share` of the total, or none can
// have done so unnoticed.
bool IsSettled(const Diff& diff, double share);

}  // namespace pilotlight
