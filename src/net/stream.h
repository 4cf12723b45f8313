#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "base/unique_fd.h"
#include "net/socket.h"
#include "net/tls.h"

namespace pilotlight::net {

// The bytes of one connection, plain or under TLS, with a deadline on every wait. For one thread;
// another may interrupt it with shutdown(2) on its socket.
class Stream {
 public:
  explicit Stream(UniqueFd socket) : socket_(std::move(socket)) {}

  int socket() const { return socket_.get(); }
  Result<> Handshake(TlsSession session, Deadline deadline);

  // Adds what arrives to the input, and returns how much that is: zero at the end of the stream.
  Result<std::size_t> Receive(Deadline deadline);
  std::string_view input() const { return input_; }
  void Consume(std::size_t size) { input_.erase(0, size); }

  // Sends a non-empty part of `bytes`, and returns its size.
  Result<std::size_t> SendSome(std::string_view bytes, Deadline deadline);

  // Ends our side, and discards what the peer still sends. Closing with unread input would reset
  // the connection, and the peer might never see our last answer.
  void Drain(Deadline deadline);

 private:
  template <class Operation>
  Result<std::size_t> RetryPlain(Operation operation, short events, Deadline deadline);
  template <class Operation>
  Result<std::size_t> RetryTls(Operation operation, Deadline deadline);

  UniqueFd socket_;
  TlsSession tls_{nullptr, nullptr};
  std::string input_;
};

}  // namespace pilotlight::net
