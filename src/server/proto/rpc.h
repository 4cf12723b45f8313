#pragma once

#include <string>
#include <string_view>

#include "net/message.h"
#include "net/status.h"
#include "server/proto/message.h"

// Unary calls in whichever way the client made them: Connect or OTLP over HTTP, in protobuf or
// JSON, or gRPC.
namespace pilotlight::proto {

bool IsJsonCall(const net::Request& request);
// Fails unless the call's content type is JSON or protobuf.
Result<> CheckCallType(const net::Request& request);

// The call's message. It points into `body`, or into `storage` if it had to be converted.
Result<Message> ReadCall(const net::Request& request, std::string_view body, Schema schema,
                         std::string& storage);

// `message` is in protobuf.
Result<net::Response> AnswerCall(const net::Request& request, Schema schema, std::string message);

// For Route::word_error.
net::Response ConnectError(const net::Request& request, net::Status status,
                           std::string_view message);
net::Response OtlpError(const net::Request& request, net::Status status, std::string_view message);

}  // namespace pilotlight::proto
