#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "net/message.h"

// The syntax of HTTP/1.1, apart from any socket. Only its source file includes Boost.Beast, which
// is slow to compile.
namespace pilotlight::net {

// Reads one request or response, piece by piece.
class Http1Parser {
 public:
  enum class Kind { kRequest, kResponse };

  struct Message {
    std::string method;  // Of a request, like `target`.
    std::string target;
    int status = 0;  // Of a response.
    Fields headers;
    std::string body;  // So far.
  };

  Http1Parser(Kind kind, std::size_t max_head_bytes);
  ~Http1Parser();

  // Returns how much of `bytes` it took; the rest must be offered again, with more. It stops once
  // after the head.
  Result<std::size_t> Feed(std::string_view bytes);
  // The stream has ended, which ends a response of unstated length.
  Result<> FeedEnd();

  bool head_done() const;
  bool done() const;
  // These two only once the head is done.
  bool keep_alive() const;
  std::optional<std::uint64_t> content_length() const;

  Message& message();

  class Reader;

 private:
  std::unique_ptr<Reader> reader_;
};

// A message up to its body. Line breaks in a header become spaces, so a value stays a value.
std::string FormatRequestHead(std::string_view method, std::string_view target,
                              const Fields& headers);
std::string FormatResponseHead(int status, const Fields& headers);

}  // namespace pilotlight::net
