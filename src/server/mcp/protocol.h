#pragma once

// The Model Context Protocol's messages. It keeps no state, so any transport will do.

#include <optional>
#include <string>

#include "server/mcp/tools.h"

namespace pilotlight::mcp {

// The reply to one JSON-RPC message, on one line. A notification gets none.
std::optional<std::string> Reply(const std::string& message, const ReportRunner& run);

}  // namespace pilotlight::mcp
