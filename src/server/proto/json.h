#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "server/proto/message.h"

// Protobuf's JSON mapping.
namespace pilotlight::proto {

// Takes declared and camel-case names, numbers in strings, and enums by name or number. Unknown
// fields are ignored.
Result<std::string> FromJson(Schema schema, std::string_view text);

// Writes camel-case names, 64-bit integers as strings, and bytes in base64.
std::string ToJson(const Message& message);

}  // namespace pilotlight::proto
