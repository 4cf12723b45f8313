#pragma once

#include <string>

#include "query/querier.h"

namespace pilotlight {

// One line on why the selection has no samples, and what to change.
std::string ExplainEmpty(Querier& querier, const Selection& selection);

}  // namespace pilotlight
