#include "net/grpc.h"

#include <arpa/inet.h>

#include "base/bytes.h"
#include "net/url.h"

namespace pilotlight::net {
namespace {

constexpr std::string_view kGrpcType = "application/grpc";

}  // namespace

bool IsGrpc(const Request& request) {
  const std::string type = MediaType(request.headers);
  return type == kGrpcType || type == "application/grpc+proto";
}

Result<> UnframeGrpc(Request& request) {
  ByteReader frame(request.body);
  const bool compressed = frame.Fixed<std::uint8_t>() != 0;
  const std::uint32_t size = ntohl(frame.Fixed<std::uint32_t>());
  if (!frame.ok() || size != frame.rest().size()) {
    return Fail(ErrorCode::kUsage, "the gRPC call does not hold exactly one whole message");
  }
  request.body.erase(0, request.body.size() - size);
  request.headers.Set("content-encoding", compressed ? request.headers.Get("grpc-encoding") : "");
  return {};
}

Response GrpcResponse(std::string_view message) {
  ByteWriter frame;
  frame.Fixed<std::uint8_t>(0);
  frame.Fixed(htonl(message.size()));
  frame.Append(message);
  Response response = Response::Of(kGrpcType, frame.Take());
  response.headers.Add("grpc-accept-encoding", "gzip");
  response.trailers.Add("grpc-status", "0");
  return response;
}

Response GrpcError(Status status, std::string_view message) {
  Response response = Response::Of(kGrpcType, "");
  response.headers.Add("grpc-status", std::to_string(status.grpc));
  // Clients drop a call whose headers pass 8 KiB.
  response.headers.Add("grpc-message", PercentEncode(message.substr(0, 1024), " ,:;'"));
  return response;
}

}  // namespace pilotlight::net
