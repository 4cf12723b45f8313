#pragma once

#include <optional>
#include <string>

#include "reports/report.h"

namespace pilotlight {

// Runs a report on SOURCE: here, or if that is a URL on its server. `report` has had `parameters`
// set, and gets the result. Returns a server's JSON, which is exact where its reading may not be.
Result<std::optional<std::string>> RunReport(Report& report, const Parameters& parameters,
                                             const std::string& location);

}  // namespace pilotlight
