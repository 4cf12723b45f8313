#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "net/message.h"

namespace pilotlight::net {

struct Endpoint {
  std::string host;  // A name or an address, without brackets.
  std::uint16_t port = 0;

  // "HOST:PORT" or "[::1]:PORT"; without `default_port` the port must be there.
  static Result<Endpoint> Parse(std::string_view text,
                                std::optional<std::uint16_t> default_port = {});
  std::string ToString() const;
  // "localhost", a name below it, or a loopback address. No name is looked up.
  bool IsLoopback() const;
};

struct Url {
  bool tls = false;
  std::string user;
  std::string password;
  Endpoint endpoint;
  std::string path;  // Decoded, and without a final slash, so empty for the root.
  Fields query;

  // Whether the text is meant as a URL, valid or not.
  static bool LooksLikeUrl(std::string_view text);
  static Result<Url> Parse(std::string_view text);
  // Without the credentials and the query, so it is fit for messages.
  std::string ToString() const;
};

// Escapes all but letters, digits, "-._~" and what is in `kept`.
std::string PercentEncode(std::string_view text, std::string_view kept = "");

// "/a%20b?x=1" and back.
std::string FormatTarget(std::string_view path, const Fields& query);
void ParseTarget(std::string_view target, std::string& path, Fields& query);

}  // namespace pilotlight::net
