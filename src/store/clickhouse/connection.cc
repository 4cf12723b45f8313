#include "store/clickhouse/connection.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"
#include "store/admission.h"
#include "store/aggregator.h"

namespace pilotlight::store::clickhouse {
namespace {

// They go with every request, so that no user's profile can make an answer partial or a write late.
// All are known to ClickHouse 18.16.
constexpr auto kSettings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"wait_end_of_query", "1"},  // Else an error could follow a status of 200.
    {"skip_unavailable_shards", "0"},
    {"read_overflow_mode", "throw"},
    {"group_by_overflow_mode", "throw"},
    {"result_overflow_mode", "throw"},
    {"timeout_overflow_mode", "throw"},
    {"distinct_overflow_mode", "throw"},
    {"insert_distributed_sync", "1"},
    {"max_insert_block_size", "1000000000"},  // A batch must be one block, to be atomic.
    {"max_query_size", "16777216"},
    {"max_bytes_before_external_group_by", "2000000000"},
});

std::string Escape(std::string_view text, char quote) {
  std::string escaped(1, quote);
  for (const unsigned char byte : text) {
    if (byte < 0x80 && (std::isalnum(byte) != 0 || byte == '_')) {
      escaped += static_cast<char>(byte);
    } else {
      escaped += fmt::format("\\x{:02x}", byte);
    }
  }
  return escaped + quote;
}

// An answer reads "Code: 60, e.displayText() = DB::Exception: Table ...", or "Code: 60. DB::...".
Error ToError(const std::string& node, const net::Response& response) {
  std::string_view text = response.body;
  if (!text.starts_with("Code: ")) {
    return Fail(response.status >= 500 ? ErrorCode::kUnavailable : ErrorCode::kFailed,
                "{} answered with status {}, and not as ClickHouse does; give the URL of its HTTP "
                "interface, such as http://localhost:8123",
                node, response.status)
        .error();
  }
  const int code = ParseNumber<int>(text.substr(6, text.find_first_of(",.") - 6)).value_or(0);
  if (const std::size_t at = text.find("Exception: "); at != std::string_view::npos) {
    text.remove_prefix(at + 11);
  }
  std::string cause(text.substr(0, std::min<std::size_t>(text.find(", e.what()"), 400)));
  std::ranges::replace(cause, '\n', ' ');
  Error error{ErrorCode::kUnavailable, fmt::format("ClickHouse at {}: {}", node, Trim(cause))};
  const auto is = [&](std::initializer_list<int> codes) { return std::ranges::count(codes, code); };
  // From ClickHouse's ErrorCodes.cpp.
  if (is({164, 192, 193, 194, 195, 497, 516}) != 0) {
    error.code = ErrorCode::kFailed;
    return error.Advise("name a user who may create and write tables: http://USER:PASSWORD@HOST");
  }
  if (is({60, 81}) != 0) error.code = ErrorCode::kNotFound;
  if (code == 359) error.code = ErrorCode::kTooLarge;  // To drop.
  return error;
}

}  // namespace

std::string Quote(std::string_view text) { return Escape(text, '\''); }
std::string QuoteName(std::string_view name) { return Escape(name, '`'); }
std::string Number(std::int64_t number) { return fmt::format("toInt64({})", number); }

Result<Connection> Connection::Open(std::string_view url, const ClickHouseOptions& options) {
  ASSIGN_OR_RETURN(net::Url parsed, net::Url::Parse(url));
  if (parsed.password.empty()) parsed.password = options.password;
  if (parsed.user.empty() && !parsed.password.empty()) parsed.user = "default";
  ASSIGN_OR_RETURN(net::Client client,
                   net::Client::Create(std::move(parsed), {.ca_file = options.ca_file,
                                                           .timeout = 10min,
                                                           .max_response_bytes = 512 << 20}));
  Connection node(std::move(client));
  RETURN_IF_ERROR(
      node.Select("SELECT name FROM system.settings WHERE name IN ('async_insert', "
                  "'max_partition_size_to_drop')",
                  {}, [&](ByteReader& in) { node.known_settings_.emplace(in.String()); }));
  return node;
}

Result<std::string> Connection::Send(net::Request request, MemoryReservation* memory) const {
  if (request.cancel.stop_requested()) return Cancelled();
  const std::string id = fmt::format("pilotlight-{:x}", RandomId().low);
  request.method = "POST";
  request.query.Add("query_id", id);
  for (const auto& [setting, value] : kSettings) request.query.Add(setting, value);
  if (Knows("async_insert")) request.query.Add("async_insert", "0");
  Result<> charged;
  Result<net::Response> response = client_.Send(request, [&](std::size_t bytes) {
    return charged = memory != nullptr ? memory->GrowTo(bytes) : Result<>();
  });
  if (request.cancel.stop_requested()) {
    std::ignore = Run(fmt::format("KILL QUERY WHERE query_id = {} ASYNC", Quote(id)));
    return Cancelled();
  }
  RETURN_IF_ERROR(charged);
  if (!response) return Fail(response.error().While("ClickHouse"));
  if (response->status == 200) return std::move(response->body);
  Error error = ToError(name(), *response);
  if (error.code == ErrorCode::kNotFound) {
    *missed_table_ = true;
    error.code = ErrorCode::kUnavailable;
  }
  return Fail(std::move(error));
}

Result<> Connection::Run(std::string_view sql, const std::stop_token& cancel) const {
  RETURN_IF_ERROR(Send({.body = std::string(sql), .cancel = cancel}));
  return {};
}

Result<> Connection::Select(std::string_view sql, const ReadContext& context,
                            const std::function<void(ByteReader&)>& read_row) const {
  MemoryReservation memory(context.memory);
  ASSIGN_OR_RETURN(
      const std::string rows,
      Send({.body = fmt::format("{} FORMAT RowBinary", sql), .cancel = context.cancel}, &memory));
  ByteReader in(rows);
  while (!in.rest().empty()) read_row(in);
  if (in.ok()) return {};
  return Fail(ErrorCode::kFailed, "{} gave an answer that is not ClickHouse's", name());
}

Result<> Connection::Insert(std::string_view table, std::string rows) const {
  if (rows.empty()) return {};
  RETURN_IF_ERROR(Send({.query = {{"query", fmt::format("INSERT INTO {} FORMAT RowBinary", table)}},
                        .body = std::move(rows)}));
  return {};
}

}  // namespace pilotlight::store::clickhouse
