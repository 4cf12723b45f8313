#include "store/clickhouse/schema.h"

#include <array>

#include "base/log.h"
#include "base/text.h"
#include "profile/memory_store.h"

namespace pilotlight::store::clickhouse {
namespace {

constexpr std::uint32_t kFormatVersion = 1;
constexpr std::uint32_t kDayOfSettings = UINT32_MAX;  // It never expires.

struct Definition {
  std::string_view name;
  std::string_view columns;
  std::string_view order;  // Rows that are equal in it are one row, written twice.
  std::string_view shard_by;
  bool by_day = true;
};

// A 128-bit sum is four limbs of 32 bits, each in a wider column, which adding cannot overflow.
#define PILOTLIGHT_VALUE_COLUMNS                                                                \
  "scale UInt8, label_names Array(String), label_values Array(String), stack_low UInt64,"       \
  " stack_high UInt64, sum0 UInt64, sum1 UInt64, sum2 UInt64, sum3 Int64, observations UInt64," \
  " variance Float64"

constexpr auto kTables = std::to_array<Definition>({
    {"format", "version UInt32", "version", "version", false},
    {"types", "name String, unit String, aggregation UInt8, scale UInt8, added Int64",
     "name, added", "cityHash64(name)", false},
    {"dictionary", "day UInt32, low UInt64, high UInt64, data String", "low, high", "low"},
    {"names", "day UInt32, file_id String, added Int64, data String", "file_id, added",
     "cityHash64(file_id)"},
    {"samples",
     "day UInt32, kind UInt8, type String, service String, time Int64, span Int64,"
     " batch_low UInt64, batch_high UInt64, position UInt32, " PILOTLIGHT_VALUE_COLUMNS,
     "kind, type, service, time, batch_low, batch_high, position", "batch_low"},
    {"rollups",
     "day UInt32, run UInt64, tier UInt8, type String, service String, time "
     "Int64, " PILOTLIGHT_VALUE_COLUMNS,
     "run, tier, type, service, time, label_names, label_values, stack_low, stack_high, scale",
     "stack_low"},
    {"rollup_runs", "day UInt32, run UInt64, checksum UInt64", "run", "run"},
});

}  // namespace

Result<Schema> Schema::Open(ClickHouseOptions options) {
  Schema schema(std::move(options));
  for (const std::string_view url : SplitText(schema.options_.urls, ',')) {
    ASSIGN_OR_RETURN(Connection node, Connection::Open(Trim(url), schema.options_));
    schema.nodes_.push_back(std::move(node));
  }
  const std::string& cluster = schema.options_.cluster;
  if (schema.nodes_.empty() || (schema.nodes_.size() > 1 && cluster.empty())) {
    return Fail(ErrorCode::kUsage, "give --clickhouse one URL, or several with --cluster NAME");
  }
  if (!cluster.empty()) RETURN_IF_ERROR(schema.CheckCluster());
  // A newer format is left as it is.
  if (const Result<> known = schema.CheckFormat();
      !known && known.error().code == ErrorCode::kFailed) {
    return Fail(known.error());
  }
  for (const Connection& node : schema.nodes_) RETURN_IF_ERROR(schema.Create(node, ""));
  if (!cluster.empty() && schema.nodes_.size() == 1) {
    const std::string on_cluster = " ON CLUSTER " + QuoteName(cluster);
    if (schema.Create(schema.connection(), on_cluster)) schema.on_cluster_ = on_cluster;
  }
  if (const Result<> ready = schema.CheckFormat(); !ready) {
    if (cluster.empty()) return Fail(ready.error());
    return Fail(ready.error().Advise(
        "all nodes must be up, and unless the cluster has a Keeper, give --clickhouse the URL of "
        "each, separated by commas"));
  }
  RETURN_IF_ERROR(schema.Prepare());
  std::ignore = schema.connection().TakeMissedTable();
  return schema;
}

Result<> Schema::CreateTables() const {
  for (const Connection& node : nodes_) RETURN_IF_ERROR(Create(node, on_cluster_));
  return Prepare();
}

// By default ClickHouse acknowledges an insert, and replaces merged parts, before they are on disk.
Result<> Schema::Prepare() const {
  for (const Connection& node : nodes_) {
    for (const Definition& table : kTables) {
      const Result<> altered =
          node.Run(fmt::format("ALTER TABLE {}{} MODIFY SETTING fsync_after_insert = 1,"
                               " fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1",
                               LocalTable(table.name), on_cluster_));
      if (altered) continue;
      const bool is_recent = node.Knows("async_insert");
      if (is_recent && altered.error().code == ErrorCode::kUnavailable) return altered;
      LogWarning(
          "cannot make ClickHouse at {} sync its inserts, so a power cut may lose the last "
          "ones; {}",
          node.name(), is_recent ? "grant ALTER SETTINGS" : "upgrade it");
      break;
    }
  }
  ByteWriter version;
  version.Fixed(kFormatVersion);
  return connection().Insert(Table("format"), version.Take());
}

std::string Schema::LocalTable(std::string_view name) const {
  return fmt::format("{}.{}", QuoteName(options_.database), name);
}

std::string Schema::Table(std::string_view name) const {
  return LocalTable(name) + (options_.cluster.empty() ? "" : "_all");
}

Result<> Schema::Create(const Connection& node, const std::string& on_cluster) const {
  RETURN_IF_ERROR(node.Run(
      fmt::format("CREATE DATABASE IF NOT EXISTS {}{}", QuoteName(options_.database), on_cluster)));
  for (const Definition& table : kTables) {
    const std::string create = "CREATE TABLE IF NOT EXISTS " + LocalTable(table.name);
    RETURN_IF_ERROR(node.Run(fmt::format("{}{} ({}) ENGINE = ReplacingMergeTree{} ORDER BY ({})",
                                         create, on_cluster, table.columns,
                                         table.by_day ? " PARTITION BY day" : "", table.order)));
    if (options_.cluster.empty()) continue;
    RETURN_IF_ERROR(node.Run(fmt::format("{}_all{} ({}) ENGINE = Distributed({}, {}, {}, {})",
                                         create, on_cluster, table.columns, Quote(options_.cluster),
                                         Quote(options_.database), table.name, table.shard_by)));
  }
  return {};
}

Result<> Schema::CheckCluster() const {
  std::uint64_t replicas = 0;
  std::uint64_t replicated = 0;
  const auto count = [&](const std::string& sql, std::uint64_t& number) {
    return connection().Select(sql, {},
                               [&](ByteReader& in) { number = in.Fixed<std::uint64_t>(); });
  };
  RETURN_IF_ERROR(count("SELECT toUInt64(max(replica_num)) FROM system.clusters WHERE cluster = " +
                            Quote(options_.cluster),
                        replicas));
  if (replicas == 0) {
    return Fail(ErrorCode::kUsage,
                "ClickHouse at {} knows no cluster '{}'; name one from its system.clusters",
                connection().name(), options_.cluster);
  }
  RETURN_IF_ERROR(
      count("SELECT count() FROM system.tables WHERE engine LIKE 'Replicated%'"
            " AND database = " +
                Quote(options_.database),
            replicated));
  // A replica that missed a write would answer with less, and not know.
  if (replicas == 1 || replicated >= kTables.size()) return {};
  return Fail(ErrorCode::kUsage,
              "cluster '{}' has replicas; first create the tables as ReplicatedReplacingMergeTree, "
              "as docs/clickhouse.md shows",
              options_.cluster);
}

Result<> Schema::CheckFormat() const {
  std::uint32_t version = 0;
  RETURN_IF_ERROR(
      connection().Select("SELECT max(version) FROM " + Table("format"), {},
                          [&](ByteReader& in) { version = in.Fixed<std::uint32_t>(); }));
  if (version <= kFormatVersion) return {};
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
                  Table("samples"), kDayOfSettings, Index(kSetting)),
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
  row.Fixed(kDayOfSettings);
  row.Fixed(kSetting);
  row.String(name);
  row.Fixed(settings[name].revision + 1);
  row.Varint(1);
  row.String(value);
  return connection().Insert(Table("samples") + " (day, kind, type, span, label_values)",
                             row.Take());
}

Result<> Schema::DropDay(std::string_view table, std::uint32_t day,
                         const std::stop_token& cancel) const {
  const std::string alter = fmt::format("ALTER TABLE {}{}", LocalTable(table), on_cluster_);
  for (const Connection& node : nodes_) {
    const bool can_lift = node.Knows("max_partition_size_to_drop");
    Result<> dropped =
        node.Run(fmt::format("{} DROP PARTITION {}{}", alter, day,
                             can_lift ? " SETTINGS max_partition_size_to_drop = 0" : ""),
                 cancel);
    // Older releases lift that limit for no statement, but delete any number of rows.
    if (!dropped && dropped.error().code == ErrorCode::kTooLarge) {
      dropped = node.Run(fmt::format("{} DELETE WHERE day = {}", alter, day), cancel);
    }
    RETURN_IF_ERROR(dropped);
  }
  return {};
}

}  // namespace pilotlight::store::clickhouse
