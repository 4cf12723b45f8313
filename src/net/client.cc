#include "net/client.h"

#include <sys/socket.h>

#include <mutex>
#include <optional>

#include "base/base64.h"
#include "base/text.h"
#include "net/http1_codec.h"
#include "net/stream.h"

namespace pilotlight::net {
namespace {

constexpr std::size_t kMaxHeadBytes = std::size_t{1} << 20;
constexpr std::size_t kMaxIdleStreams = 8;

// One request and its answer, on a stream that it borrows.
struct Exchange {
  Stream& stream;
  Deadline deadline;
  std::size_t max_body_bytes;
  bool heard = false;  // Some of an answer has come.
  bool reusable = false;

  Result<Response> Run(std::string_view head, const Request& request) {
    const std::stop_callback interrupt(request.cancel,
                                       [fd = stream.socket()] { shutdown(fd, SHUT_RDWR); });
    // A server may refuse a request and stop reading it, so an answer is worth looking for anyway.
    const bool sent = stream.Send(head, deadline) && stream.Send(request.body, deadline);
    Result<Response> response = ReadResponse();
    while (response && response->status < 200) response = ReadResponse();
    reusable = reusable && sent && response && stream.input().empty();
    return response;
  }

  Result<Response> ReadResponse() {
    Http1Parser parser(Http1Parser::Kind::kResponse, kMaxHeadBytes);
    Http1Parser::Message& message = parser.message();
    while (!parser.done()) {
      const auto taken = parser.Feed(stream.input());
      if (!taken) return Fail("its answer is unreadable: {}", taken.error().message);
      stream.Consume(*taken);
      if (message.body.size() > max_body_bytes) {
        return Fail(ErrorCode::kTooLarge, "its answer is past the limit of {}",
                    FormatBytes(max_body_bytes));
      }
      if (*taken > 0) continue;
      ASSIGN_OR_RETURN(const std::size_t size, stream.Receive(deadline));
      if (size == 0) RETURN_IF_ERROR(parser.FeedEnd());
      heard = true;
    }
    reusable = parser.keep_alive();
    return Response{message.status, std::move(message.headers), std::move(message.body)};
  }
};

}  // namespace

struct Client::State {
  Url url;
  ClientOptions options;
  std::optional<TlsContext> tls;
  std::mutex mutex;
  std::vector<Stream> idle;

  std::string FormatHead(const Request& request) const {
    Fields headers = request.headers;
    if (!headers.Has("host")) headers.Add("host", url.endpoint.ToString());
    if (!options.token.empty()) {
      headers.Set("authorization", "Bearer " + options.token);
    } else if (!url.user.empty() || !url.password.empty()) {
      headers.Set("authorization", "Basic " + EncodeBase64(url.user + ':' + url.password));
    }
    headers.Set("user-agent", "pilotlight");
    if (request.method != "GET") headers.Set("content-length", std::to_string(request.body.size()));
    Fields query = url.query;
    for (const auto& [name, value] : request.query) query.Add(name, value);
    return FormatRequestHead(request.method, FormatTarget(url.path + request.path, query), headers);
  }

  Result<Stream> Open(const std::stop_token& cancel) const {
    const Deadline deadline = Clock::now() + options.connect_timeout;
    auto socket = Connect(url.endpoint, deadline, cancel);
    if (!socket) return Fail(ErrorCode::kUnavailable, "{}", socket.error().message);
    Stream stream(*std::move(socket));
    if (tls) {
      const std::stop_callback interrupt(cancel,
                                         [fd = stream.socket()] { shutdown(fd, SHUT_RDWR); });
      ASSIGN_OR_RETURN(TlsSession session, tls->ClientSession(stream.socket(), url.endpoint.host));
      RETURN_IF_ERROR(stream.Handshake(std::move(session), deadline));
    }
    return stream;
  }

  std::optional<Stream> TakeIdle() {
    const std::scoped_lock lock(mutex);
    if (idle.empty()) return std::nullopt;
    Stream stream = std::move(idle.back());
    idle.pop_back();
    return stream;
  }

  Result<Response> Send(const Request& request) {
    const std::string head = FormatHead(request);
    const Deadline deadline = Clock::now() + options.timeout;
    while (true) {
      std::optional<Stream> stream = TakeIdle();
      const bool was_kept = stream.has_value();
      if (!was_kept) {
        ASSIGN_OR_RETURN(stream, Open(request.cancel));
      }
      Exchange exchange{*stream, deadline, options.max_response_bytes};
      Result<Response> response = exchange.Run(head, request);
      if (request.cancel.stop_requested()) return response;
      if (was_kept && !exchange.heard && Clock::now() < deadline) continue;
      const std::scoped_lock lock(mutex);
      if (exchange.reusable && idle.size() < kMaxIdleStreams) idle.push_back(*std::move(stream));
      return response;
    }
  }
};

Result<Client> Client::Create(Url base, ClientOptions options) {
  auto state = std::make_unique<State>();
  if (base.tls) {
    ASSIGN_OR_RETURN(state->tls, TlsContext::ForClient(options.ca_file));
  }
  state->url = std::move(base);
  state->options = std::move(options);
  return Client(std::move(state));
}

Client::Client(std::unique_ptr<State> state) : state_(std::move(state)) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

Result<Response> Client::Send(const Request& request) const {
  Result<Response> response = state_->Send(request);
  if (response) return response;
  if (request.cancel.stop_requested()) return Fail(ErrorCode::kCancelled, "cancelled");
  return Fail(response.error().While(url().ToString()));
}

const Url& Client::url() const { return state_->url; }

}  // namespace pilotlight::net
