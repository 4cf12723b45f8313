#pragma once

#include <string_view>

#include "base/result.h"
#include "net/message.h"
#include "net/status.h"

// Unary gRPC calls, as HTTP/2 requests and responses.
namespace pilotlight::net {

bool IsGrpc(const Request& request);

// Strips the frame from the call's one message. If that is compressed, the request gets the
// matching Content-Encoding, and so looks like any other.
Result<> UnframeGrpc(Request& request);

Response GrpcResponse(std::string_view message);
Response GrpcError(Status status, std::string_view message);

}  // namespace pilotlight::net
