#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/result.h"

namespace pilotlight::net {

using FormParts = std::map<std::string, std::string_view, std::less<>>;

// The parts of a multipart/form-data body, by name. They point into `body`.
Result<FormParts> ParseMultipart(std::string_view content_type, std::string_view body);

}  // namespace pilotlight::net
