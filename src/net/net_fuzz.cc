#include "base/testing/fuzz.h"
#include "base/text.h"
#include "net/grpc.h"
#include "net/http1_codec.h"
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

// It arrives in pieces, as from a socket.
void ReadHttp(std::string_view bytes) {
  using Kind = net::Http1Parser::Kind;
  constexpr std::size_t kPiece = 23;
  net::Http1Parser parser(bytes.starts_with("HTTP") ? Kind::kResponse : Kind::kRequest, 1024);
  for (std::size_t offered = kPiece; !parser.done();) {
    const auto taken = parser.Feed(bytes.substr(0, offered));
    if (!taken) return;
    Require(*taken <= std::min(offered, bytes.size()));
    if (*taken == 0 && offered >= bytes.size()) break;
    bytes.remove_prefix(*taken);
    offered += kPiece - *taken;
  }
  if (!parser.done()) std::ignore = parser.FeedEnd();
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
      {"http",
       ReadHttp,
       {"POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nx"}},
  };
}

}  // namespace pilotlight::fuzz
