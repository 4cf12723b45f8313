#pragma once

// The reports as an assistant's tools.

#include <functional>
#include <string>

#include "base/json_writer.h"
#include "reports/report.h"

namespace pilotlight::mcp {

// Gives a report, whose parameters have been set to these, its result.
using ReportRunner = std::function<Result<>(Report&, const Parameters&)>;

// As the array of `tools/list`.
void WriteTools(JsonWriter& json);

bool HasTool(std::string_view name);

// The answer as text, with its notes.
Result<std::string> CallTool(std::string_view name, Parameters parameters, const ReportRunner& run);

}  // namespace pilotlight::mcp
