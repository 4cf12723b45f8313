#include "net/url.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cctype>

#include "base/percent_decode.h"
#include "base/text.h"

namespace pilotlight::net {
namespace {

bool IsUnreserved(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
         std::string_view("-._~").contains(letter);
}

// In a query, a plus is a space.
std::string QueryDecoded(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return PercentDecoded(spaced);
}

}  // namespace

std::string PercentEncode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char letter : text) {
    if (IsUnreserved(letter) || kept.contains(letter)) {
      encoded += letter;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(letter));
    }
  }
  return encoded;
}

Result<Endpoint> Endpoint::Parse(std::string_view text, std::optional<std::uint16_t> default_port) {
  std::string_view rest = text;
  const bool bracketed = rest.starts_with('[') && rest.contains(']');
  const std::string_view host =
      bracketed ? TakeUntil(rest, ']').substr(1) : rest.substr(0, rest.find(':'));
  if (!bracketed) rest.remove_prefix(host.size());

  std::optional<std::uint16_t> port;
  if (rest.empty()) port = default_port;
  if (rest.starts_with(':')) port = ParseNumber<std::uint16_t>(rest.substr(1));
  const auto allowed = [bracketed](char letter) {
    return IsUnreserved(letter) || (bracketed && letter == ':');
  };
  if (!port || !std::ranges::all_of(host, allowed)) {
    return Fail(ErrorCode::kUsage, "'{}' is not an address; write HOST:PORT, as in 127.0.0.1:4040",
                text);
  }
  return Endpoint{LowerCase(host), *port};
}

std::string Endpoint::ToString() const {
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

bool Endpoint::IsLoopback() const {
  if (in_addr address{}; inet_pton(AF_INET, host.c_str(), &address) == 1) {
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  if (in6_addr address{}; inet_pton(AF_INET6, host.c_str(), &address) == 1) {
    return IN6_IS_ADDR_LOOPBACK(&address) ||
           (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == IN_LOOPBACKNET);
  }
  return host == "localhost" || host.ends_with(".localhost");
}

bool Url::LooksLikeUrl(std::string_view text) {
  const std::string start = LowerCase(text.substr(0, 8));
  return start.starts_with("http://") || start == "https://";
}

Result<Url> Url::Parse(std::string_view text) {
  // The text may hold a password, so errors do not repeat it.
  if (!LooksLikeUrl(text)) {
    return Fail(ErrorCode::kUsage,
                "a URL must start with http:// or https://, as in http://127.0.0.1:4040");
  }
  Url url;
  url.tls = text[4] != ':';
  text.remove_prefix(text.find("//") + 2);
  text = text.substr(0, text.find('#'));
  std::string_view authority = text.substr(0, text.find_first_of("/?"));
  ParseTarget(text.substr(authority.size()), url.path, url.query);
  while (url.path.ends_with('/')) url.path.pop_back();

  if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
    std::string_view credentials = authority.substr(0, at);
    url.user = PercentDecoded(TakeUntil(credentials, ':'));
    url.password = PercentDecoded(credentials);
    authority.remove_prefix(at + 1);
  }
  const auto endpoint = Endpoint::Parse(authority, url.tls ? 443 : 80);
  if (!endpoint || endpoint->host.empty()) {
    return Fail(ErrorCode::kUsage,
                "the URL has no valid host and port; write it as in http://127.0.0.1:4040");
  }
  url.endpoint = *endpoint;
  return url;
}

std::string Url::ToString() const {
  return fmt::format("{}://{}{}", tls ? "https" : "http", endpoint.ToString(),
                     PercentEncode(path, "/"));
}

std::string FormatTarget(std::string_view path, const Fields& query) {
  std::string target = PercentEncode(path, "/");
  char separator = '?';
  for (const auto& [name, value] : query) {
    target += fmt::format("{}{}={}", std::exchange(separator, '&'), PercentEncode(name),
                          PercentEncode(value));
  }
  return target;
}

void ParseTarget(std::string_view target, std::string& path, Fields& query) {
  path = PercentDecoded(TakeUntil(target, '?'));
  for (std::string_view parameter : SplitText(target, '&')) {
    const std::string name = QueryDecoded(TakeUntil(parameter, '='));
    query.Add(name, QueryDecoded(parameter));
  }
}

}  // namespace pilotlight::net
