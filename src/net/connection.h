#pragma once

#include <atomic>
#include <optional>
#include <stop_token>

#include "net/server.h"
#include "net/stream.h"

// What the server's sessions, of either HTTP version, have in common.
namespace pilotlight::net {

// What the connections of one server share.
struct ServerContext {
  ServerLimits limits;
  std::atomic<std::shared_ptr<const TlsContext>> tls;  // Null without TLS.
  Service* service = nullptr;
  std::atomic<std::size_t> buffered_bytes = 0;
};

// One body's share of ServerLimits::buffered_bytes, held until the request is answered.
class BodyLease {
 public:
  // Only a POST may have a body. Else a route that is open to all could be used to fill memory.
  BodyLease(ServerContext& server, const Request& head)
      : server_(server), allowed_(head.method == "POST") {}
  BodyLease(const BodyLease&) = delete;
  BodyLease& operator=(const BodyLease&) = delete;
  ~BodyLease() { server_.buffered_bytes -= size_; }

  // Whether a body may be this large at all.
  Result<> CheckSize(std::uint64_t size) const;
  // For a body that has grown to `size`. Only bytes that came count, so promises tie up nothing.
  Result<> GrowTo(std::size_t size);

 private:
  ServerContext& server_;
  bool allowed_;
  std::size_t size_ = 0;
};

// The deadline of a transfer. Progress puts it off, but never by more than the time first given,
// so a fast start does not pay for a long stall.
class TransferDeadline {
 public:
  explicit TransferDeadline(const ServerLimits& limits)
      : limits_(&limits), deadline_(Clock::now() + limits.body_timeout) {}

  void Advance(std::size_t bytes);
  Deadline get() const { return deadline_; }

 private:
  const ServerLimits* limits_;
  Deadline deadline_;
};

class Connection {
 public:
  Connection(UniqueFd socket, ServerContext& server)
      : stream_(std::move(socket)), server_(server) {}

  // For the connection's own thread.

  // Answers requests until the connection ends.
  void Serve();
  Stream& stream() { return stream_; }
  ServerContext& server() { return server_; }
  // A request with its peer and its cancellation set.
  Request NewRequest() const { return {.peer = peer_, .cancel = cancel_.get_token()}; }
  Response Handle(Request request);
  Result<> Send(std::string_view bytes);
  bool cancelled() const { return cancel_.stop_requested(); }

  // For any thread.

  // Cancels the request under way; its answer is the last.
  void Cancel() { cancel_.request_stop(); }
  // As Cancel, and with shutdown(2) ends any wait for the client.
  void Interrupt(int how);
  // Since when it has been the client's turn; the end of time if it is ours.
  Deadline waiting_since() const { return cancelled() ? Deadline::max() : waiting_since_.load(); }

 private:
  Result<bool> StartsWithHttp2Preface();

  Stream stream_;
  ServerContext& server_;
  Peer peer_;
  std::stop_source cancel_;
  std::atomic<Deadline> waiting_since_ = Clock::now();
};

void ServeHttp1(Connection& connection);
void ServeHttp2(Connection& connection);

}  // namespace pilotlight::net
