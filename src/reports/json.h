#pragma once

#include <string>
#include <string_view>

#include "reports/report.h"

namespace pilotlight {

// The report's result, the same on the command line and over HTTP.
std::string ToJson(Report& report);
std::string ToJson(const std::function<void(FieldVisitor&)>& describe);

// Gives the report the result that a server computed. Fields that it does not know are ignored.
Result<> FromJson(std::string_view json, Report& report);

}  // namespace pilotlight
