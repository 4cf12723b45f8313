#pragma once

#include <string>

#include "reports/findings/search.h"

namespace pilotlight {

// Sets the finding's holder from `lock_blame`, for the waits that `evidence` selects. Returns the
// end of its sentence: ", while refresh held it", or that the holder is not known.
Result<std::string> NameHolder(Querier& querier, const Selection& evidence, Finding& finding);

inline constexpr std::string_view kUnknownHolder = "[unknown holder]";

}  // namespace pilotlight
