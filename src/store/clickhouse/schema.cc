#include "store/clickhouse/schema.h"

#include <array>

#include "base/text.h"
#include "profile/memory_store.h"
#include "store/admission.h"

namespace pilotlight::store::clickhouse {
namespace {

constexpr std::uint32_t kFormatVersion = 1;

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
  ByteWriter version;
  version.Fixed(kFormatVersion);
  RETURN_IF_ERROR(schema.connection().Insert(schema.Table("format"), version.Take()));
  return schema;
}

std::string Schema::LocalTable(std::string_view name) const {
  return fmt::format("{}.{}", QuoteName(options_.database), name);
}

std::string Schema::Table(std::string_view name) const {
  return LocalTable(name) + (options_.cluster.empty() ? "" : "_all");
}

Time Schema::horizon() const { return Horizon(options_.clock(), options_.retention); }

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
              "as docs/storage.md shows",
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
      cancel, [&](ByteReader& in) {
        // Of two servers that brought one name at once, in two units, the later kept no samples.
        std::ignore =
            MergeType(types, {std::string(in.String()), std::string(in.String()),
                              Aggregation(in.Fixed<std::uint8_t>() % 2), in.Fixed<std::uint8_t>()});
      }));
  return types;
}

Result<> Schema::DropExpiredDays(const std::stop_token& cancel) const {
  for (const Definition& table : kTables) {
    if (!table.by_day) continue;
    // Names are filed under the day on which they came, and samples can be a day ahead.
    const std::uint32_t first_kept = DayOf(horizon() - (table.name == "names" ? 24h : 0h));
    std::vector<std::uint32_t> days;
    RETURN_IF_ERROR(connection().Select(
        fmt::format("SELECT DISTINCT day FROM {} WHERE day < {}", Table(table.name), first_kept),
        cancel, [&](ByteReader& in) { days.push_back(in.Fixed<std::uint32_t>()); }));
    for (const std::uint32_t day : days) {
      for (const Connection& node : nodes_) {
        RETURN_IF_ERROR(node.Run(fmt::format("ALTER TABLE {}{} DROP PARTITION {}",
                                             LocalTable(table.name), on_cluster_, day),
                                 cancel));
      }
    }
  }
  return {};
}

}  // namespace pilotlight::store::clickhouse
