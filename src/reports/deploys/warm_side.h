#pragma once

#include <optional>

#include "analysis/diff/call_paths.h"
#include "reports/deploys/deploys.h"

namespace pilotlight {

// One side of a deploy without its first part, in which caches fill and code is compiled, and
// without its last moment, in which a process stops.
struct WarmSide {
  Selection selection;
  CallPaths paths;
};

// `selection` gives the type, which is a sum. Nothing if the samples have no counts.
Result<std::optional<WarmSide>> ReadWarmSide(Querier& querier, Selection selection,
                                             const Deploy::Side& side);

}  // namespace pilotlight
