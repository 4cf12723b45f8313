#include "net/connection.h"

#include <sys/socket.h>

#include "base/text.h"
#include "net/peer.h"

namespace pilotlight::net {

Result<> BodyLease::CheckSize(std::uint64_t size) const {
  if (size > 0 && !allowed_) return Fail(ErrorCode::kUsage, "only a POST may have a body");
  if (size <= server_.limits.body_bytes) return {};
  return Fail(ErrorCode::kTooLarge,
              "the request's body is past the limit of {}; send less at once, or compress it",
              FormatBytes(server_.limits.body_bytes));
}

Result<> BodyLease::GrowTo(std::size_t size) {
  RETURN_IF_ERROR(CheckSize(size));
  const std::size_t added = size - std::exchange(size_, size);
  const std::size_t buffered = server_.buffered_bytes += added;
  if (added == 0 || buffered <= server_.limits.buffered_bytes) return {};
  return Fail(ErrorCode::kUnavailable,
              "the server already holds its limit of {} in requests; try again shortly",
              FormatBytes(server_.limits.buffered_bytes));
}

void TransferDeadline::Advance(std::size_t bytes) {
  const Duration earned =
      Duration(1s) * std::int64_t(bytes) / std::int64_t(limits_->min_bytes_per_second);
  deadline_ = std::min(deadline_ + earned, Clock::now() + limits_->body_timeout);
}

void Connection::Serve() {
  peer_ = IdentifyPeer(stream_.socket());
  if (const auto tls = server_.tls.load()) {
    auto session = tls->NewSession(stream_.socket());
    const Deadline deadline = Clock::now() + server_.limits.head_timeout;
    if (!session || !stream_.Handshake(*std::move(session), deadline)) return;
  }
  const Result<bool> http2 = StartsWithHttp2Preface();
  if (!http2) return;
  if (*http2) {
    ServeHttp2(*this);
  } else {
    ServeHttp1(*this);
  }
  stream_.Drain(Clock::now() + 5s);
}

Result<bool> Connection::StartsWithHttp2Preface() {
  constexpr std::string_view kPreface = "PRI * HTTP/2";
  const Deadline deadline = Clock::now() + server_.limits.head_timeout;
  while (kPreface.starts_with(stream_.input())) {
    ASSIGN_OR_RETURN(const std::size_t size, stream_.Receive(deadline));
    if (size == 0) return false;
  }
  return stream_.input().starts_with(kPreface);
}

Response Connection::Handle(Request request) {
  waiting_since_ = Deadline::max();
  Response response = server_.service->Handle(std::move(request));
  waiting_since_ = Clock::now();
  return response;
}

Result<> Connection::Send(std::string_view bytes) {
  for (TransferDeadline deadline(server_.limits); !bytes.empty();) {
    ASSIGN_OR_RETURN(const std::size_t size, stream_.SendSome(bytes, deadline.get()));
    bytes.remove_prefix(size);
    deadline.Advance(size);
  }
  return {};
}

void Connection::Interrupt(int how) {
  Cancel();
  shutdown(stream_.socket(), how);
}

}  // namespace pilotlight::net
