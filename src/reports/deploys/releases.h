#pragma once

#include <vector>

#include "reports/deploys/deploys.h"

namespace pilotlight {

// The deploys that show in the labels `version`, `revision` and `build_id`. The selection names a
// type and has a bounded range.
Result<std::vector<Deploy>> QueryReleases(Querier& querier, const Selection& selection);

}  // namespace pilotlight
