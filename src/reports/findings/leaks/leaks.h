#pragma once

#include "reports/findings/findings.h"

namespace pilotlight {

// Adds the leaks and kills for memory that overlap `results.range`. Unlike the other finders it is
// called once, since one leak shows in several types. If the selection names a type, only the
// processes that grow in that one are examined.
Result<> FindLeaks(Querier& querier, const Selection& selection, Findings& results);

}  // namespace pilotlight
