#pragma once

#include <map>
#include <string>
#include <vector>

#include "profile/type.h"
#include "store/clickhouse/clickhouse_store.h"
#include "store/clickhouse/connection.h"

namespace pilotlight::store::clickhouse {

// A batch's rows are filed together, under the day on which it ends. Days expire whole.
inline std::uint32_t DayOf(Time time) { return std::max(time, Time()).time_since_epoch() / 24h; }
inline Time StartOf(std::uint32_t day) { return Time(day * 24h); }
// What is filed under it never expires.
inline constexpr std::uint32_t kNoDay = UINT32_MAX;

// The values of the column `kind` in the table `samples`. A batch's receipts are rows of it so that
// they are inserted with the batch, or lost with it.
enum RowKind : std::uint8_t {
  kWatched = 0,  // One for each batch and type: when it was being collected.
  kSample = 1,
  kReceipt = 2,  // One for each batch, at time zero, to find it by its id.
  kArrival = 3,  // One for each batch, at the time of its insert.
  kSetting = 4,
  kFiled = 5,  // One for each batch, as kWatched, to find it by its epoch, which is in `type`.
};

// The condition for receipts or arrivals, such that the table's index goes on to `time`.
inline std::string RowsOfKind(RowKind kind) {
  return fmt::format("kind = {} AND type = '' AND service = ''", Index(kind));
}

// The tables on one node or a cluster; docs/clickhouse.md describes them. Safe from any thread.
class Schema {
 public:
  struct Setting {
    std::string value;
    std::int64_t revision = 0;  // Counted, since the clocks of servers may be wrong.
  };
  using Settings = std::map<std::string, Setting>;

  static Result<Schema> Open(ClickHouseOptions options);

  const Connection& connection() const { return connection_; }
  const ClickHouseOptions& options() const { return options_; }
  // The table's name for queries and inserts, which on a cluster reach every shard.
  std::string Table(std::string_view name) const;
  // That of each shard's own part of it.
  std::string LocalTable(std::string_view name) const;

  Result<> CreateMissingTables() const;

  // The types in the order of their arrival, each with its largest scale.
  Result<std::vector<ProfileType>> ReadTypes(const std::stop_token& cancel = {}) const;
  Result<Settings> ReadSettings(const std::stop_token& cancel) const;
  Result<> WriteSetting(const std::string& name, std::string_view value) const;
  Result<Time> ReadClock(const std::stop_token& cancel) const;

  // However large it is. `key` and `value` are the partition's, such as "(day, run)" and "(1, 2)".
  Result<> DropPartition(std::string_view table, std::string_view key, std::string_view value,
                         const std::stop_token& cancel) const;
  // ClickHouse goes on with it after this returns.
  Result<> DeleteRows(std::string_view table, std::string_view condition,
                      const std::stop_token& cancel) const;
  // Those of format 1, which hold nothing that its samples lack.
  Result<> DropFirstRollups(const std::stop_token& cancel) const;

 private:
  Schema(ClickHouseOptions options, Connection connection)
      : options_(std::move(options)), connection_(std::move(connection)) {}

  std::string CreateDatabase(std::string_view on_cluster) const;
  // Also fails while tables are missing.
  Result<> CheckFormat() const;
  // Runs "`start` `rest`" on every node. One that fails does not keep it from the others.
  Result<> RunEverywhere(std::string_view start, std::string_view rest,
                         const std::stop_token& cancel) const;

  ClickHouseOptions options_;
  Connection connection_;
  // " ON CLUSTER x", if the nodes at hand are not all of the cluster.
  std::string on_cluster_;
};

}  // namespace pilotlight::store::clickhouse
