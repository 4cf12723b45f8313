#pragma once

#include <string_view>

#include "base/result.h"
#include "net/message.h"

namespace pilotlight::net {

// How an error is reported to a client.
struct Status {
  int http;
  int grpc;
  std::string_view name;  // As the Connect protocol spells the gRPC code.

  static Status Of(ErrorCode code);
};

inline constexpr Status kUnauthenticated{401, 16, "unauthenticated"};
inline constexpr Status kNoRoute{404, 12, "unimplemented"};
inline constexpr Status kWrongMethod{405, 12, "unimplemented"};
inline constexpr Status kUnimplemented{501, 12, "unimplemented"};

// {"code": "invalid_argument", "message": "..."}, which Connect and Pyroscope clients read too.
Response ErrorResponse(Status status, std::string_view message);
inline Response ErrorResponse(const Error& error) {
  return ErrorResponse(Status::Of(error.code), error.message);
}

// What a client should make of a status that is no success.
ErrorCode ErrorCodeOf(int http_status);

}  // namespace pilotlight::net
