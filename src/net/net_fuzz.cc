#include <sys/socket.h>

#include "base/file.h"
#include "base/testing/fuzz.h"
#include "base/text.h"
#include "net/connection.h"
#include "net/grpc.h"
#include "net/multipart.h"
#include "net/url.h"

namespace pilotlight::fuzz {
namespace {

void ReadUrl(std::string_view text) {
  if (const auto url = net::Url::Parse(text)) std::ignore = url->ToString();
  if (const auto endpoint = net::Endpoint::Parse(text)) std::ignore = endpoint->IsLoopback();
  std::string path;
  net::Fields query;
  net::ParseTarget(text, path, query);
  std::string same_path;
  net::Fields same_query;
  net::ParseTarget(net::FormatTarget(path, query), same_path, same_query);
  Require(same_path == path);
}

// The first line is the content type.
void ReadBody(std::string_view bytes) {
  const std::string_view type = TakeUntil(bytes, '\n');
  for (const auto& [name, part] : net::ParseMultipart(type, bytes).value_or(net::FormParts())) {
    Require(bytes.contains(part));
  }
  net::Request request{.headers = {{"content-type", std::string(type)}},
                       .body = std::string(bytes)};
  if (net::IsGrpc(request)) std::ignore = net::UnframeGrpc(request);
}

// Answers in each of the ways that a real service does.
class EchoService final : public net::Service {
 public:
  std::optional<net::Response> CheckHead(const net::Request& head) override {
    return head.path == "/closed" ? std::optional(net::Response::Json("{}", 401)) : std::nullopt;
  }
  net::Response Handle(net::Request request) override {
    if (!net::IsGrpc(request)) return net::Response::Json(request.body);
    const Result<> unframed = net::UnframeGrpc(request);
    return unframed ? net::GrpcResponse(request.body) : Refuse(request, unframed.error());
  }
  net::Response Refuse(const net::Request& head, const Error& error) override {
    return net::IsGrpc(head) ? net::GrpcError({}, error.message) : net::Response::Json("{}", 400);
  }
};

// All that a client sends, in either version of HTTP. It takes no answers.
void ServeConnection(std::string_view bytes) {
  std::array<int, 2> ends{};
  Require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0);
  const UniqueFd client(ends[0]);
  Require(WriteAll(client.get(), bytes).has_value() && shutdown(client.get(), SHUT_WR) == 0);
  EchoService service;
  net::ServerContext server{
      .limits = {.head_bytes = 2048, .body_bytes = 256, .buffered_bytes = 384, .body_timeout = 1ms},
      .service = &service};
  // Not by Serve, which would take a hundred times as long to find out who the peer is.
  net::Connection connection(UniqueFd{ends[1]}, server);
  (bytes.starts_with("PRI") ? net::ServeHttp2 : net::ServeHttp1)(connection);
  Require(server.buffered_bytes == 0);
}

// Two gRPC calls side by side.
std::string Http2Seed() {
  using namespace std::string_literals;
  enum : char { kData = 0, kHeaders = 1, kSettings = 4, kEndStream = 1, kEndHeaders = 4 };
  const auto frame = [](char type, char flags, char stream, const std::string& body) {
    return std::string{0, 0, static_cast<char>(body.size()), type, flags, 0, 0, 0, stream} + body;
  };
  // In HPACK: POST, http, and the literal path, authority and content type.
  const std::string head = "\x83\x86\4\6/a?b=c\1\1h\17\20\20application/grpc";
  return "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(kSettings, 0, 0, "") +
         frame(kHeaders, kEndHeaders, 1, head) + frame(kHeaders, kEndHeaders, 3, head) +
         frame(kData, 0, 3, "\0\0\0"s) + frame(kData, kEndStream, 1, "\0\0\0\0\1x"s) +
         frame(kData, kEndStream, 3, "\0\1y"s);
}

}  // namespace

std::vector<Target> FuzzTargets() {
  using namespace std::string_literals;
  return {
      {"url", ReadUrl, {"https://user:word@[::1]:4040/a%20b?x=1&y=a+b", "localhost:80"}},
      {"body",
       ReadBody,
       {"multipart/form-data; boundary=\"b\"\n--b\r\nContent-Disposition: form-data; name=\"n\""
        "\r\n\r\nvalue\r\n--b--\r\n",
        "application/grpc\n\0\0\0\0\1x"s}},
      {"connection",
       ServeConnection,
       {Http2Seed(), "POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n",
        "POST /a HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\nx"
        "HEAD /closed HTTP/1.1\r\n\r\n"}},
  };
}

}  // namespace pilotlight::fuzz
