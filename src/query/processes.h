#pragma once

// Which processes ran when. `pid` is kept only with single samples, so this reads those.

#include <set>
#include <vector>

#include "profile/process_life.h"
#include "profile/service_id.h"
#include "query/querier.h"

namespace pilotlight {

// Those that the selector picks, in the order of their starts. The selection's range must be
// bounded; its type and filter do not apply.
Result<std::vector<ProcessLife>> ReadProcesses(Querier& querier, const Selection& selection);

// The services in which a process started after the range did. It costs much less.
Result<std::set<ServiceId>> ReadServicesWithNewProcesses(Querier& querier,
                                                         const Selection& selection);

}  // namespace pilotlight
