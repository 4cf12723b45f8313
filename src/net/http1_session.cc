#include "net/connection.h"
#include "net/http1_codec.h"

namespace pilotlight::net {
namespace {

// One request and its answer.
class Exchange {
 public:
  explicit Exchange(Connection& connection)
      : connection_(connection),
        server_(connection.server()),
        parser_(Http1Parser::Kind::kRequest, server_.limits.head_bytes),
        request_(connection.NewRequest()) {}

  // Returns whether the connection can carry another request.
  bool Run() {
    Result<Response> response = Answer();
    if (!response) response = server_.service->Refuse(request_, response.error());
    const bool keep = parser_.done() && parser_.keep_alive() && !connection_.cancelled();
    return Send(*std::move(response), keep) && keep;
  }

 private:
  Result<Response> Answer() {
    RETURN_IF_ERROR(ReadHead());
    if (auto early = server_.service->Screen(request_)) return *std::move(early);
    BodyLease lease(server_, request_);
    RETURN_IF_ERROR(ReadBody(lease));
    return connection_.Handle(std::move(request_));
  }

  Result<> Parse() {
    ASSIGN_OR_RETURN(const std::size_t taken, parser_.Feed(connection_.stream().input()));
    connection_.stream().Consume(taken);
    return {};
  }

  Result<std::size_t> Receive(Deadline deadline) {
    const auto size = connection_.stream().Receive(deadline);
    if (size && *size > 0) return size;
    return Fail(ErrorCode::kUnavailable, "the request {}; send it again",
                size ? "was cut short" : "came too slowly");
  }

  Result<> ReadHead() {
    const Deadline deadline = Clock::now() + server_.limits.head_time;
    RETURN_IF_ERROR(Parse());
    while (!parser_.head_done()) {
      RETURN_IF_ERROR(Receive(deadline));
      RETURN_IF_ERROR(Parse());
    }
    request_.method = parser_.message().method;
    request_.headers = std::move(parser_.message().headers);
    ParseTarget(parser_.message().target, request_.path, request_.query);
    return {};
  }

  Result<> ReadBody(BodyLease& lease) {
    RETURN_IF_ERROR(lease.CheckSize(parser_.content_length().value_or(0)));
    if (!parser_.done() && LowerCase(request_.headers.Get("expect")) == "100-continue") {
      RETURN_IF_ERROR(connection_.Send(FormatResponseHead(100, {})));
    }
    for (Pace pace(server_.limits);;) {
      RETURN_IF_ERROR(Parse());
      RETURN_IF_ERROR(lease.GrowTo(parser_.message().body.size()));
      if (parser_.done()) break;
      ASSIGN_OR_RETURN(const std::size_t size, Receive(pace.deadline()));
      pace.Advance(size);
    }
    request_.body = std::move(parser_.message().body);
    return {};
  }

  Result<> Send(Response response, bool keep) {
    std::string().swap(parser_.message().body);  // A refused body is no longer accounted for.
    response.headers.Set("content-length", std::to_string(response.body.size()));
    response.headers.Set("connection", keep ? "keep-alive" : "close");
    RETURN_IF_ERROR(connection_.Send(FormatResponseHead(response.status, response.headers)));
    if (parser_.message().method == "HEAD") return {};
    return connection_.Send(response.body);
  }

  Connection& connection_;
  ServerContext& server_;
  Http1Parser parser_;
  Request request_;
};

bool AwaitRequest(Connection& connection) {
  const Deadline deadline = Clock::now() + connection.server().limits.idle_time;
  Stream& stream = connection.stream();
  return !stream.input().empty() || stream.Receive(deadline).value_or(0) > 0;
}

}  // namespace

void ServeHttp1(Connection& connection) {
  while (AwaitRequest(connection) && Exchange(connection).Run()) {
  }
}

}  // namespace pilotlight::net
