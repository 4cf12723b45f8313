#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "base/result.h"
#include "base/time.h"
#include "net/message.h"
#include "net/url.h"

namespace pilotlight::net {

// What a server serves. Called from many threads at once.
class Service {
 public:
  virtual ~Service() = default;

  // Sees a request before its body is read, and may answer it at once.
  virtual std::optional<Response> CheckHead(const Request& head) = 0;
  virtual Response Handle(Request request) = 0;
  // Words the answer to a request that is malformed or past a limit. `head` may be incomplete.
  virtual Response Refuse(const Request& head, const Error& error) = 0;
};

struct ServerLimits {
  std::size_t head_bytes = std::size_t{64} << 10;
  std::size_t body_bytes = std::size_t{64} << 20;
  // All bodies in memory together. Past it, requests are asked to come back later.
  std::size_t buffered_bytes = std::size_t{192} << 20;
  // Past it, the connection that has kept the server waiting longest makes room.
  std::size_t connections = 4096;
  Duration idle_timeout = 90s;  // Between requests.
  Duration head_timeout = 10s;  // For a TLS handshake, and for a request's head once it has begun.
  // How far a body, either way, may fall behind the slowest rate allowed.
  Duration body_timeout = 20s;
  std::size_t min_bytes_per_second = std::size_t{64} << 10;
};

struct ServerOptions {
  Endpoint endpoint;  // Port 0 picks a free one.
  // In PEM. With both set, the server speaks TLS only.
  std::string certificate;
  std::string private_key;
  ServerLimits limits;
};

// HTTP/1.1, and on the same port HTTP/2 for gRPC, with a thread for each connection.
class Server {
 public:
  // Takes the port, and starts no thread.
  static Result<std::unique_ptr<Server>> Bind(const ServerOptions& options);
  ~Server();

  const Url& url() const;  // With the address and port that it got.

  // `service` must live until Stop returns.
  void Start(Service& service);
  // For the connections that are made from now on.
  Result<> UseCertificate(const ServerOptions& options);
  // Closes the port, cancels the requests under way, and waits for their answers.
  void Stop();

 private:
  class State;
  explicit Server(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace pilotlight::net
