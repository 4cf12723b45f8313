#pragma once

#include <string_view>

// How a Sink travels over HTTP. The bodies are batch_codec.h's, and that of an error is its
// message.
namespace pilotlight::wire {

inline constexpr std::string_view kBatchesPath = "/api/v1/batches";
inline constexpr std::string_view kNamesPath = "/api/v1/names";
inline constexpr std::string_view kMediaType = "application/vnd.pilotlight";

}  // namespace pilotlight::wire
