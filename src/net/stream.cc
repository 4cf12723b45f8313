#include "net/stream.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

namespace pilotlight::net {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{16} << 10;  // One TLS record.

}  // namespace

template <class Operation>
Result<std::size_t> Stream::RetryPlain(Operation operation, short events, Deadline deadline) {
  while (true) {
    if (const ssize_t size = operation(); size >= 0) return size;
    if (errno != EAGAIN && errno != EINTR) {
      Error error = FailErrno(errno, "the connection broke").error();
      error.code = ErrorCode::kUnavailable;
      return Fail(std::move(error));
    }
    RETURN_IF_ERROR(WaitUntilReady(socket(), events, deadline));
  }
}

template <class Operation>
Result<std::size_t> Stream::RetryTls(Operation operation, Deadline deadline) {
  while (true) {
    ERR_clear_error();
    const int outcome = operation();
    if (outcome > 0) return outcome;
    const int problem = SSL_get_error(tls_.get(), outcome);
    if (problem == SSL_ERROR_ZERO_RETURN) return 0;
    if (problem != SSL_ERROR_WANT_READ && problem != SSL_ERROR_WANT_WRITE) {
      return Fail(ErrorCode::kUnavailable, "TLS failed: {}", TakeTlsError());
    }
    const short events = problem == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    RETURN_IF_ERROR(WaitUntilReady(socket(), events, deadline));
  }
}

Result<> Stream::Handshake(TlsSession session, Deadline deadline) {
  tls_ = std::move(session);
  ASSIGN_OR_RETURN(const std::size_t done,
                   RetryTls([this] { return SSL_do_handshake(tls_.get()); }, deadline));
  if (done == 0) return Fail(ErrorCode::kUnavailable, "the connection was closed before TLS began");
  return {};
}

Result<std::size_t> Stream::Receive(Deadline deadline) {
  std::array<char, kChunkBytes> chunk;
  const auto read_tls = [&] { return SSL_read(tls_.get(), chunk.data(), chunk.size()); };
  const auto read_plain = [&] { return recv(socket(), chunk.data(), chunk.size(), 0); };
  ASSIGN_OR_RETURN(const std::size_t size,
                   tls_ ? RetryTls(read_tls, deadline) : RetryPlain(read_plain, POLLIN, deadline));
  input_.append(chunk.data(), size);
  return size;
}

Result<std::size_t> Stream::SendSome(std::string_view bytes, Deadline deadline) {
  const auto write_tls = [&] {
    return SSL_write(tls_.get(), bytes.data(), std::min(bytes.size(), kChunkBytes));
  };
  const auto write_plain = [&] { return send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL); };
  ASSIGN_OR_RETURN(const std::size_t size, tls_ ? RetryTls(write_tls, deadline)
                                                : RetryPlain(write_plain, POLLOUT, deadline));
  if (size == 0) return Fail(ErrorCode::kUnavailable, "the connection was closed");
  return size;
}

void Stream::Drain(Deadline deadline) {
  if (tls_ && SSL_is_init_finished(tls_.get()) == 1) SSL_shutdown(tls_.get());
  shutdown(socket(), SHUT_WR);
  const auto discard = [this] { return recv(socket(), nullptr, 1 << 20, MSG_TRUNC); };
  while (Clock::now() < deadline && RetryPlain(discard, POLLIN, deadline).value_or(0) > 0) {
  }
}

}  // namespace pilotlight::net
