// HTTP/1.1, by Boost.Beast's parser and serializer. No other file includes Beast, which is slow to
// compile.

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "net/connection.h"
#include "net/header_value.h"

namespace pilotlight::net {
namespace {

namespace http = boost::beast::http;

constexpr std::ptrdiff_t kMaxFields = 256;

// Beast's own would reserve all that Content-Length promises.
struct GrowingBody : http::string_body {
  struct reader : http::string_body::reader {  // NOLINT(readability-identifier-naming)
    using http::string_body::reader::reader;
    // NOLINTNEXTLINE(readability-identifier-naming)
    static void init(const boost::optional<std::uint64_t>&, boost::beast::error_code&) {}
  };
};

std::string FormatHead(int status, const Fields& headers) {
  http::fields fields;
  for (const auto& [name, value] : headers) fields.insert(name, OneLine(value));
  const http::fields::writer writer(fields, /*version=*/11, status);
  std::string head;
  for (const boost::asio::const_buffer part : writer.get()) {
    head.append(static_cast<const char*>(part.data()), part.size());
  }
  return head;
}

// One request and its answer.
class Exchange {
 public:
  explicit Exchange(Connection& connection)
      : connection_(connection), server_(connection.server()), request_(connection.NewRequest()) {
    parser_.header_limit(server_.limits.head_bytes);
    parser_.body_limit(UINT64_MAX);  // BodyLease sets the limit.
  }

  // Returns whether the connection can carry another request.
  bool Run() {
    Result<Response> response = Answer();
    const bool keep =
        response && parser_.is_done() && parser_.keep_alive() && !connection_.cancelled();
    if (!response) response = server_.service->Refuse(request_, response.error());
    return Send(*std::move(response), keep) && keep;
  }

 private:
  Result<Response> Answer() {
    RETURN_IF_ERROR(ReadHead());
    if (auto early = server_.service->CheckHead(request_)) return *std::move(early);
    BodyLease lease(server_, request_);
    RETURN_IF_ERROR(ReadBody(lease));
    return connection_.Handle(std::move(request_));
  }

  Result<> HeadTooLarge() const {
    return Fail(ErrorCode::kTooLarge, "the headers are past the limit of {} bytes or {} fields",
                server_.limits.head_bytes, kMaxFields);
  }

  Result<> Parse() {
    Stream& stream = connection_.stream();
    if (stream.input().empty() || parser_.is_done()) return {};
    boost::beast::error_code error;
    stream.Consume(
        parser_.put(boost::asio::buffer(stream.input().data(), stream.input().size()), error));
    if (error == http::error::need_more) {
      // Beast limits the head, but would wait for ever for the end of a chunk's header.
      return stream.input().size() > server_.limits.head_bytes ? HeadTooLarge() : Result<>();
    }
    if (error == http::error::header_limit) return HeadTooLarge();
    if (error) return Fail(ErrorCode::kUsage, "not valid HTTP: {}", error.message());
    return {};
  }

  Result<std::size_t> Receive(Deadline deadline) {
    const auto size = connection_.stream().Receive(deadline);
    if (size && *size > 0) return size;
    return Fail(ErrorCode::kUnavailable, "the request {}; send it again",
                size ? "was cut short" : "came too slowly");
  }

  Result<> ReadHead() {
    const Deadline deadline = Clock::now() + server_.limits.head_timeout;
    RETURN_IF_ERROR(Parse());
    while (!parser_.is_header_done()) {
      RETURN_IF_ERROR(Receive(deadline));
      RETURN_IF_ERROR(Parse());
    }
    const auto& head = parser_.get();
    if (std::distance(head.begin(), head.end()) > kMaxFields) return HeadTooLarge();
    request_.method = head.method_string();
    for (const auto& field : head)
      request_.headers.Add(LowerCase(field.name_string()), field.value());
    ParseTarget(head.target(), request_.path, request_.query);
    return {};
  }

  Result<> ReadBody(BodyLease& lease) {
    RETURN_IF_ERROR(lease.CheckSize(parser_.content_length().value_or(0)));
    if (!parser_.is_done() && LowerCase(request_.headers.Get("expect")) == "100-continue") {
      RETURN_IF_ERROR(connection_.Send(FormatHead(100, {})));
    }
    parser_.eager(true);
    for (TransferDeadline deadline(server_.limits);;) {
      RETURN_IF_ERROR(Parse());
      RETURN_IF_ERROR(lease.GrowTo(parser_.get().body().size()));
      if (parser_.is_done()) break;
      ASSIGN_OR_RETURN(const std::size_t size, Receive(deadline.get()));
      deadline.Advance(size);
    }
    request_.body = std::move(parser_.get().body());
    return {};
  }

  Result<> Send(Response response, bool keep) {
    // What was refused is no longer accounted for.
    std::string().swap(parser_.get().body());
    parser_.get().clear();
    response.headers.Set("content-length", std::to_string(response.body.size()));
    response.headers.Set("connection", keep ? "keep-alive" : "close");
    RETURN_IF_ERROR(connection_.Send(FormatHead(response.status, response.headers)));
    if (parser_.get().method() == http::verb::head) return {};
    return connection_.Send(response.body);
  }

  Connection& connection_;
  ServerContext& server_;
  http::request_parser<GrowingBody> parser_;
  Request request_;
};

bool AwaitRequest(Connection& connection) {
  const Deadline deadline = Clock::now() + connection.server().limits.idle_timeout;
  Stream& stream = connection.stream();
  return !stream.input().empty() || stream.Receive(deadline).value_or(0) > 0;
}

}  // namespace

void ServeHttp1(Connection& connection) {
  while (AwaitRequest(connection) && Exchange(connection).Run()) {
  }
}

}  // namespace pilotlight::net
