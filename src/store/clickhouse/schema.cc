#include "store/clickhouse/schema.h"

#include "base/log.h"
#include "profile/memory_store.h"
#include "store/clickhouse/tables.h"

namespace pilotlight::store::clickhouse {
namespace {

constexpr std::uint32_t kFormatVersion = 2;

}  // namespace

Result<Schema> Schema::Open(ClickHouseOptions options) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Open(options));
  Schema schema(std::move(options), connection);
  // A newer format is left as it is.
  if (const Result<> known = schema.CheckFormat();
      !known && known.error().code == ErrorCode::kFailed) {
    return Fail(known.error());
  }
  const std::string& cluster = schema.options_.cluster;
  if (!cluster.empty() && connection.EachNode().size() == 1) {
    const std::string on_cluster = " ON CLUSTER " + QuoteName(cluster);
    const Result<> queued = connection.Queue(schema.CreateDatabase(on_cluster));
    if (!queued && queued.error().code == ErrorCode::kUnavailable) return Fail(queued.error());
    if (queued) schema.on_cluster_ = on_cluster;
  }
  RETURN_IF_ERROR(schema.CreateMissingTables());
  return schema;
}

std::string Schema::CreateDatabase(std::string_view on_cluster) const {
  return fmt::format("CREATE DATABASE IF NOT EXISTS {}{}", QuoteName(options_.database),
                     on_cluster);
}

Result<> Schema::CreateMissingTables() const {
  const bool was_ready = CheckFormat().has_value();
  ASSIGN_OR_RETURN(const bool syncs, PrepareTables(connection_, options_, on_cluster_));
  // Nodes work through their queue in order, so this waits for the tables, on those that are up.
  if (!was_ready && !on_cluster_.empty()) {
    std::ignore = connection_.Run(CreateDatabase(on_cluster_));
  }
  if (const Result<> ready = CheckFormat(); !ready) {
    if (options_.cluster.empty()) return ready;
    return Fail(ready.error().Advise(
        "each shard must be up, and unless the cluster has a Keeper, give --clickhouse the URL of "
        "each node, separated by commas"));
  }
  if (!syncs) {
    LogWarning(
        "cannot make ClickHouse at {} sync its inserts, so a power cut may lose the last ones; {}",
        connection_.name(), connection_.is_recent() ? "grant ALTER SETTINGS" : "upgrade it");
  }
  std::ignore = connection_.TakeMissedTable();
  ByteWriter version;
  version.Fixed(kFormatVersion);
  return connection_.Insert(Table("format"), version.Take());
}

std::string Schema::LocalTable(std::string_view name) const {
  return fmt::format("{}.{}", QuoteName(options_.database), name);
}

std::string Schema::Table(std::string_view name) const {
  return LocalTable(name) + (options_.cluster.empty() ? "" : "_all");
}

Result<> Schema::CheckFormat() const {
  std::uint32_t version = 0;
  RETURN_IF_ERROR(
      connection().Select("SELECT max(version) FROM " + Table("format"), {},
                          [&](ByteReader& in) { version = in.Fixed<std::uint32_t>(); }));
  // The table that is created last.
  if (version <= kFormatVersion) return connection_.Run("SELECT count() FROM " + Table("runs"));
  return Fail(
      "database {} has format {}, but this release reads up to format {}; upgrade Pilotlight",
      options_.database, version, kFormatVersion);
}

Result<std::vector<ProfileType>> Schema::ReadTypes(const std::stop_token& cancel) const {
  std::vector<ProfileType> types;
  RETURN_IF_ERROR(connection().Select(
      fmt::format("SELECT name, unit, aggregation, scale FROM {} ORDER BY added", Table("types")),
      {cancel}, [&](ByteReader& in) {
        // Of two servers that brought one name at once, in two units, the later kept no samples.
        std::ignore =
            MergeType(types, {std::string(in.String()), std::string(in.String()),
                              Aggregation(in.Fixed<std::uint8_t>() % 2), in.Fixed<std::uint8_t>()});
      }));
  return types;
}

Result<Schema::Settings> Schema::ReadSettings(const std::stop_token& cancel) const {
  Settings settings;
  RETURN_IF_ERROR(connection().Select(
      fmt::format("SELECT type, label_values[1], span FROM {} WHERE day = {} AND kind = {}"
                  " ORDER BY span",
                  Table("samples"), kNoDay, Index(kSetting)),
      {cancel}, [&](ByteReader& in) {
        Setting& setting = settings[std::string(in.String())];
        setting = {std::string(in.String()), in.Fixed<std::int64_t>()};
      }));
  return settings;
}

// The rows of one setting differ in no column of the table's order, so merges leave the last.
Result<> Schema::WriteSetting(const std::string& name, std::string_view value) const {
  ASSIGN_OR_RETURN(Settings settings, ReadSettings({}));
  ByteWriter row;
  row.Fixed(kNoDay);
  row.Fixed(kSetting);
  row.String(name);
  row.Fixed(settings[name].revision + 1);
  row.Varint(1);
  row.String(value);
  return connection().Insert(Table("samples") + " (day, kind, type, span, label_values)",
                             row.Take());
}

Result<Time> Schema::ReadClock(const std::stop_token& cancel) const {
  Time now;
  RETURN_IF_ERROR(connection_.Select("SELECT toUInt32(now())", {cancel}, [&](ByteReader& in) {
    now = Time(std::chrono::seconds(in.Fixed<std::uint32_t>()));
  }));
  return now;
}

Result<> Schema::RunEverywhere(std::string_view start, std::string_view rest,
                               const std::stop_token& cancel) const {
  const std::string sql = fmt::format("{}{} {}", start, on_cluster_, rest);
  if (connection_.has_replicas() && !on_cluster_.empty()) return connection_.Queue(sql);
  Result<> all;
  bool has_run = false;
  for (const Connection& node : connection_.EachNode()) {
    Result<> one = node.Run(sql, cancel);
    has_run = has_run || one.has_value();
    if (all) all = std::move(one);
  }
  // A replica that is away follows the others when it is back.
  return has_run && connection_.has_replicas() ? Result<>() : all;
}

Result<> Schema::DropPartition(std::string_view table, std::string_view key, std::string_view value,
                               const std::stop_token& cancel) const {
  const bool can_lift = connection_.Knows("max_partition_size_to_drop");
  Result<> dropped =
      RunEverywhere("ALTER TABLE " + LocalTable(table),
                    fmt::format("DROP PARTITION {}{}", value,
                                can_lift ? " SETTINGS max_partition_size_to_drop = 0" : ""),
                    cancel);
  if (dropped || dropped.error().code != ErrorCode::kTooLarge) return dropped;
  // Older releases lift that limit for no statement, but delete any number of rows.
  return DeleteRows(table, fmt::format("{} = {}", key, value), cancel);
}

Result<> Schema::DeleteRows(std::string_view table, std::string_view condition,
                            const std::stop_token& cancel) const {
  return RunEverywhere("ALTER TABLE " + LocalTable(table),
                       fmt::format("DELETE WHERE {}", condition), cancel);
}

Result<> Schema::DropFirstRollups(const std::stop_token& cancel) const {
  std::vector<std::string> tables;
  RETURN_IF_ERROR(connection_.Select(
      fmt::format("SELECT name FROM system.tables WHERE database = {} AND name IN ('rollups',"
                  " 'rollups_all', 'rollup_runs', 'rollup_runs_all')",
                  Quote(options_.database)),
      {cancel}, [&](ByteReader& in) { tables.emplace_back(in.String()); }));
  const bool can_lift = connection_.Knows("max_table_size_to_drop");
  for (const std::string& table : tables) {
    RETURN_IF_ERROR(RunEverywhere("DROP TABLE IF EXISTS " + LocalTable(table),
                                  can_lift ? "SETTINGS max_table_size_to_drop = 0" : "", cancel));
  }
  return {};
}

}  // namespace pilotlight::store::clickhouse
