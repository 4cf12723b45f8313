#pragma once

#include <cstdint>
#include <string_view>

#include "net/message.h"
#include "net/status.h"

namespace google::protobuf {
class Message;
}

// Unary calls in whichever way the client made them: Connect or OTLP over HTTP, in protobuf or
// JSON, or gRPC.
namespace pilotlight::proto {

using google::protobuf::Message;

// Both skip unknown fields, and refuse so many fields that they would exhaust memory.
Result<> ParseBinary(std::string_view bytes, Message& message);
Result<> ParseJson(std::string_view text, Message& message);

bool IsJsonCall(const net::Request& request);
// Fails unless the call's content type is JSON or protobuf.
Result<> CheckCallType(const net::Request& request);

Result<> ReadCall(const net::Request& request, std::string_view body, Message& message);
// Repairs invalid UTF-8 in `answer`, for which clients would refuse all of it.
Result<net::Response> AnswerCall(const net::Request& request, Message&& answer);

// A partial success if there are `warnings`.
Result<net::Response> OtlpAnswer(const net::Request& request, std::string_view warnings,
                                 std::int64_t rejected_profiles = 0);

// For Route::format_error.
net::Response ConnectError(const net::Request& request, net::Status status,
                           std::string_view message);
net::Response OtlpError(const net::Request& request, net::Status status, std::string_view message);

}  // namespace pilotlight::proto
