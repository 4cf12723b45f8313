#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "base/result.h"
#include "base/time.h"
#include "net/message.h"
#include "net/url.h"

namespace pilotlight::net {

struct ClientOptions {
  std::string token;       // Sent as Bearer. Otherwise the URL's credentials are sent as Basic.
  std::string token_file;  // Read anew for each request. While it can be, it replaces `token`.
  std::string ca_file;     // Trusted instead of the system's certificates.
  std::string trusted;     // The same, in PEM.
  bool skips_verification = false;
  std::string certificate;  // Ours, in PEM, as is the next.
  std::string private_key;
  Duration connect_timeout = 10s;
  Duration timeout = 2min;  // For a whole exchange.
  std::size_t max_response_bytes = std::size_t{1} << 30;
};

// A blocking HTTP/1.1 client for one server, on libcurl. It verifies the server's certificate,
// keeps connections open, and follows no redirect. It obeys http_proxy, https_proxy and no_proxy,
// but never takes a proxy to loopback. Safe to use from several threads.
class Client {
 public:
  // Told the size that an answer's body is about to reach. Its error ends the request.
  using Reserve = std::function<Result<>(std::size_t body_bytes)>;

  static Result<Client> Create(Url base, ClientOptions options = {});

  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  ~Client();

  // The request's path and query are added to the base URL's. Any status is a Response; a server
  // that is away or silent is kUnavailable. If a kept connection turns out closed before any
  // answer, the request is sent again on a new one, so it must be safe to repeat.
  Result<Response> Send(const Request& request, const Reserve& reserve = {}) const;

  // As Send, but each line of a successful answer is handed on as it comes. An error ends it.
  using LineReader = std::function<Result<>(std::string_view line)>;
  Result<Response> ReadLines(const Request& request, const LineReader& read) const;

  const Url& url() const;

 private:
  Result<Response> Exchange(const Request& request, const Reserve& reserve,
                            const LineReader& read) const;

  struct State;
  explicit Client(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace pilotlight::net
