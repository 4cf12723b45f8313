#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/memory_budget.h"
#include "net/client.h"
#include "store/clickhouse/clickhouse_store.h"

namespace pilotlight::store::clickhouse {

// Text becomes part of a statement only through these, which escape all but letters and digits.
std::string Quote(std::string_view text);
std::string QuoteName(std::string_view name);
// "['a', 'b']"; there must be at least one.
template <class Texts>
std::string QuoteArray(const Texts& texts) {
  std::string list;
  for (const auto& text : texts) list += (list.empty() ? "[" : ", ") + Quote(text);
  return list + "]";
}
// A literal that is an Int64 whatever its size.
std::string Number(std::int64_t number);
inline std::string Number(Time time) { return Number(ToNanos(time)); }
// "(1, 2)"; there must be at least one.
template <class Numbers>
std::string NumberList(const Numbers& numbers) {
  std::string list;
  for (const auto number : numbers) list += (list.empty() ? "(" : ",") + std::to_string(number);
  return list + ")";
}

struct ReadContext {
  std::stop_token cancel;
  MemoryAccount* memory = nullptr;  // Charged for an answer while it is read.
};

// One node's HTTP interface. Rows travel as RowBinary: numbers in little-endian, strings and arrays
// after a varint count. Safe from any thread.
class Connection {
 public:
  // Asks the node which settings it knows.
  static Result<Connection> Open(std::string_view url, const ClickHouseOptions& options);

  Result<> Run(std::string_view sql, const std::stop_token& cancel = {}) const;
  // `read_row` is called until it has read all of the answer.
  Result<> Select(std::string_view sql, const ReadContext& context,
                  const std::function<void(ByteReader&)>& read_row) const;
  // Returns once every shard has its rows.
  Result<> Insert(std::string_view table, std::string rows) const;

  // A setting, among the few that only later releases have.
  bool Knows(std::string_view setting) const { return known_settings_.contains(setting); }
  // Whether a statement has failed for want of a table since the last call.
  bool TakeMissedTable() const { return missed_table_->exchange(false); }
  std::string name() const { return client_.url().ToString(); }

 private:
  explicit Connection(net::Client client) : client_(std::move(client)) {}
  Result<std::string> Send(net::Request request, MemoryReservation* memory = nullptr) const;

  net::Client client_;
  std::set<std::string, std::less<>> known_settings_;
  std::unique_ptr<std::atomic<bool>> missed_table_ = std::make_unique<std::atomic<bool>>();
};

// Calls `read` for each element of an array.
template <class Read>
void ReadArray(ByteReader& in, Read read) {
  for (std::size_t left = in.Count(); left > 0; --left) read();
}

}  // namespace pilotlight::store::clickhouse
