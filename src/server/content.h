#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/result.h"
#include "net/message.h"

namespace pilotlight {

// The body with its Content-Encoding undone, or nothing if it has none.
Result<std::optional<std::string>> ExpandContent(const net::Request& request, std::size_t limit);

}  // namespace pilotlight
