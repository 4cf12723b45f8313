#pragma once

#include <array>
#include <span>

#include "analysis/diff/diff.h"
#include "query/querier.h"

namespace pilotlight {

// When the base ran, and when the new side did, just before or after it.
using TurnPair = std::array<TimeRange, 2>;

// In each turn its command ran `repeats` times. Turns lie over a millisecond apart.
Result<Diff> QueryPairedDiff(Querier& querier, const Selection& selection,
                             std::span<const TurnPair> pairs, int repeats,
                             const DiffOptions& options);

}  // namespace pilotlight
