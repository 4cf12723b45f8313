#pragma once

#include <cstddef>
#include <string_view>

#include "net/message.h"
#include "profile/query.h"

// How Sink and Source travel over HTTP: both sides of it are here. The bodies are batch_codec.h's,
// and that of an error is its message.
namespace pilotlight::wire {

inline constexpr std::string_view kBatchesPath = "/api/v1/batches";
inline constexpr std::string_view kNamesPath = "/api/v1/names";
inline constexpr std::string_view kDescribePath = "/api/v1/source/describe";
inline constexpr std::string_view kTotalsPath = "/api/v1/source/totals";
inline constexpr std::string_view kMergePath = "/api/v1/source/merge";
inline constexpr std::string_view kSamplesPath = "/api/v1/source/samples";

inline constexpr std::string_view kMediaType = "application/vnd.pilotlight";

// The arguments of any of Source's methods.
struct Question {
  Query query;
  Split split;
  bool with_labels = false;
  std::size_t limit = 0;

  net::Fields ToParameters() const;
  static Result<Question> FromRequest(const net::Request& request);
};

}  // namespace pilotlight::wire
