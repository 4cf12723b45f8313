#pragma once

#include <string>
#include <vector>

#include "profile/type.h"
#include "store/clickhouse/clickhouse_store.h"
#include "store/clickhouse/connection.h"

namespace pilotlight::store::clickhouse {

// A batch's rows are filed together, under the day on which it ends. Days expire whole.
inline std::uint32_t DayOf(Time time) { return std::max(time, Time()).time_since_epoch() / 24h; }

// The values of the column `kind` in the table `samples`.
enum RowKind : std::uint8_t {
  kWatched = 0,  // One for each batch and type: when it was being collected.
  kSample = 1,
};

// The tables on one node or a cluster; docs/storage.md describes them. Safe from any thread.
class Schema {
 public:
  static Result<Schema> Open(ClickHouseOptions options);

  const Connection& connection() const { return nodes_.front(); }
  const ClickHouseOptions& options() const { return options_; }
  // The table's name for queries and inserts, which on a cluster reach every shard.
  std::string Table(std::string_view name) const;
  // What is older has expired.
  Time horizon() const;

  // The types in the order of their arrival, each with its largest scale.
  Result<std::vector<ProfileType>> ReadTypes(const std::stop_token& cancel = {}) const;
  Result<> DropExpiredDays(const std::stop_token& cancel) const;

 private:
  explicit Schema(ClickHouseOptions options) : options_(std::move(options)) {}

  std::string LocalTable(std::string_view name) const;
  Result<> Create(const Connection& node, const std::string& on_cluster) const;
  Result<> CheckCluster() const;
  Result<> CheckFormat() const;

  ClickHouseOptions options_;
  std::vector<Connection> nodes_;
  // " ON CLUSTER x", if the nodes at hand are not all of the cluster.
  std::string on_cluster_;
};

}  // namespace pilotlight::store::clickhouse
