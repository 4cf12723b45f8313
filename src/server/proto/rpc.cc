#include "server/proto/rpc.h"

#include <array>

#include "net/grpc.h"
#include "server/proto/json.h"

namespace pilotlight::proto {
namespace {

constexpr std::array kRpcStatus{One(1, "code", Type::kInt32), One(2, "message", Type::kString)};

bool IsProtobuf(std::string_view type) {
  return type == "application/proto" || type == "application/protobuf" ||
         type == "application/x-protobuf";
}

// Neither protocol has a status for bad data apart from that for a bad request.
int HttpStatus(net::Status status) {
  return status.http == net::Status::Of(ErrorCode::kBadData).http ? 400 : status.http;
}

}  // namespace

bool IsJsonCall(const net::Request& request) {
  return net::MediaType(request.headers) == "application/json";
}

Result<> CheckCallType(const net::Request& request) {
  const std::string type = net::MediaType(request.headers);
  if (IsProtobuf(type) || IsJsonCall(request) || net::IsGrpc(request)) return {};
  return Fail(ErrorCode::kUsage,
              "the Content-Type '{}' is not supported; use application/json or application/proto",
              type);
}

Result<Message> ReadCall(const net::Request& request, std::string_view body, Schema schema,
                         std::string& storage) {
  RETURN_IF_ERROR(CheckCallType(request));
  if (!IsJsonCall(request) || body.empty()) return Message::Parse(schema, body);
  ASSIGN_OR_RETURN(storage, FromJson(schema, body));
  return Message::Parse(schema, storage);
}

Result<net::Response> AnswerCall(const net::Request& request, Schema schema, std::string message) {
  if (net::IsGrpc(request)) return net::GrpcResponse(message);
  if (!IsJsonCall(request)) {
    const std::string type = net::MediaType(request.headers);
    return net::Response::Of(IsProtobuf(type) ? type : "application/x-protobuf",
                             std::move(message));
  }
  ASSIGN_OR_RETURN(const Message parsed, Message::Parse(schema, message, SIZE_MAX));
  return net::Response::Json(ToJson(parsed));
}

net::Response ConnectError(const net::Request&, net::Status status, std::string_view message) {
  status.http = HttpStatus(status);
  return net::ErrorResponse(status, message);
}

net::Response OtlpError(const net::Request& request, net::Status status, std::string_view message) {
  Builder words(kRpcStatus);
  words.Integer("code", status.grpc).Text("message", message);
  net::Response response = AnswerCall(request, kRpcStatus, words.Take()).value_or(net::Response{});
  response.status = HttpStatus(status);
  return response;
}

}  // namespace pilotlight::proto
