#include "store/clickhouse/node.h"

#include <algorithm>

#include "base/text.h"
#include "store/admission.h"
#include "store/aggregator.h"
#include "store/clickhouse/sql.h"

namespace pilotlight::store::clickhouse {
namespace {

constexpr Duration kStatementTimeout = 1h;  // A rollup of a whole day is one statement.
constexpr Duration kPingTimeout = 10s;

// An answer reads "Code: 60, e.displayText() = DB::Exception: Table ...", or "Code: 60. DB::...".
Failure ToFailure(const std::string& node, const net::Response& response) {
  std::string_view text = response.body;
  if (!text.starts_with("Code: ")) {
    const bool is_away = response.status >= 500;
    return {Fail(is_away ? ErrorCode::kUnavailable : ErrorCode::kFailed,
                 "{} answered with status {}, and not as ClickHouse does; give the URL of its HTTP "
                 "interface, such as http://localhost:8123",
                 node, response.status)
                .error(),
            is_away ? Fault::kAway : Fault::kOther};
  }
  const int code = ParseNumber<int>(text.substr(6, text.find_first_of(",.") - 6)).value_or(0);
  if (const std::size_t at = text.find("Exception: "); at != std::string_view::npos) {
    text.remove_prefix(at + 11);
  }
  std::string cause(text.substr(0, std::min<std::size_t>(text.find(", e.what()"), 400)));
  std::ranges::replace(cause, '\n', ' ');
  Error error{ErrorCode::kUnavailable, fmt::format("ClickHouse at {}: {}", node, Trim(cause))};
  const auto is = [&](std::initializer_list<int> codes) {
    return std::ranges::count(codes, code) != 0;
  };
  // From ClickHouse's ErrorCodes.cpp.
  if (is({164, 192, 193, 194, 195, 497, 516})) {
    error.code = ErrorCode::kFailed;
    return {error.Advise("name a user who may create and write tables: http://USER:PASSWORD@HOST")};
  }
  if (is({359})) error.code = ErrorCode::kTooLarge;  // To drop.
  // Nothing runs ON CLUSTER here. Old releases have no code for that.
  if (is({139, 392}) || text.starts_with("DDL background thread")) error.code = ErrorCode::kFailed;
  if (is({60, 81}) || (is({279}) && text.contains("There is no table")))
    return {error, Fault::kMissingTable};
  if (is({225, 242, 999})) return {error, Fault::kAway};
  if (is({285, 319})) return {error, Fault::kNoQuorum};
  if (is({286})) return {error, Fault::kQuorumBusy};
  return {error};
}

}  // namespace

Result<std::shared_ptr<Node>> Node::Open(std::string_view url, const ClickHouseOptions& options) {
  ASSIGN_OR_RETURN(net::Url parsed, net::Url::Parse(url));
  if (parsed.password.empty()) parsed.password = options.password;
  if (parsed.user.empty() && !parsed.password.empty()) parsed.user = "default";
  const auto create = [&](Duration timeout) {
    return net::Client::Create(
        parsed, {.ca_file = options.ca_file, .timeout = timeout, .max_response_bytes = 512 << 20});
  };
  ASSIGN_OR_RETURN(net::Client client, create(kStatementTimeout));
  ASSIGN_OR_RETURN(net::Client pinger, create(kPingTimeout));
  return std::make_shared<Node>(std::move(client), std::move(pinger));
}

std::stop_token Node::GivenUp() {
  const std::scoped_lock lock(mutex_);
  return give_up_.get_token();
}

void Node::Ping(const std::stop_token& cancel) {
  if (pinger_.Send({.method = "POST", .body = "SELECT 1", .cancel = cancel})) return;
  const std::scoped_lock lock(mutex_);
  std::exchange(give_up_, {}).request_stop();
}

std::expected<std::string, Failure> Node::Send(net::Request request, MemoryReservation* memory) {
  const auto fail = [](Error error, Fault fault = Fault::kOther) {
    return std::unexpected(Failure{std::move(error), fault});
  };
  const std::stop_token cancel = request.cancel;
  if (cancel.stop_requested()) return fail(Cancelled().error());
  std::stop_source either;
  const auto stop = [&either] { either.request_stop(); };
  const std::stop_callback on_cancel(cancel, stop);
  const std::stop_callback on_giving_up(GivenUp(), stop);
  request.cancel = either.get_token();
  request.method = "POST";
  const std::string id = fmt::format("pilotlight-{:x}", RandomId().low);
  request.query.Add("query_id", id);
  Result<> charged;
  Result<net::Response> response = client_.Send(request, [&](std::size_t bytes) {
    return charged = memory != nullptr ? memory->GrowTo(bytes) : Result<>();
  });
  if (cancel.stop_requested()) {
    std::ignore = pinger_.Send(
        {.method = "POST", .body = fmt::format("KILL QUERY WHERE query_id = {} ASYNC", Quote(id))});
    return fail(Cancelled().error());
  }
  if (!charged) return fail(charged.error());
  if (!response) {
    Error error = response.error().While("ClickHouse");
    if (either.stop_requested()) {
      error = {ErrorCode::kUnavailable, fmt::format("ClickHouse at {} does not answer", name())};
    }
    return fail(error, error.code == ErrorCode::kUnavailable ? Fault::kAway : Fault::kOther);
  }
  if (response->status == 200) return std::move(response->body);
  return std::unexpected(ToFailure(name(), *response));
}

}  // namespace pilotlight::store::clickhouse
