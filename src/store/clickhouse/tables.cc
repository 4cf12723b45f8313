#include "store/clickhouse/tables.h"

#include <array>
#include <map>
#include <set>

#include "base/log.h"
#include "base/text.h"

namespace pilotlight::store::clickhouse {
namespace {

struct Column {
  std::string_view name;
  std::string_view type;
  // Releases as old as Debian's have neither of these.
  std::string_view recent_type = type;
  std::string_view codec = "ZSTD(3)";
};

struct Definition {
  std::string_view name;
  std::vector<Column> columns;
  std::string_view order;  // If it is replacing, rows that are equal in this are one row.
  std::string_view shard_by;
  std::string_view partition_by = "day";
  bool is_replacing = true;
  std::string_view version;  // Of equal rows, the one with the highest stays.
};

constexpr std::string_view kRepeatedTexts = "Array(LowCardinality(String))";
constexpr Column kEpoch{"epoch", "UInt32"};

// A 128-bit sum is four limbs of 32 bits, each in a wider column, which adding cannot overflow.
std::vector<Column> WithValue(std::vector<Column> first, Column last) {
  first.insert(first.end(), {{"scale", "UInt8"},
                             {"label_names", "Array(String)", kRepeatedTexts},
                             {"label_values", "Array(String)", kRepeatedTexts},
                             {"stack_low", "UInt64"},
                             {"stack_high", "UInt64"},
                             {"sum0", "UInt64"},
                             {"sum1", "UInt64"},
                             {"sum2", "UInt64"},
                             {"sum3", "Int64"},
                             {"observations", "UInt64"},
                             {"variance", "Float64"},
                             last});
  return first;
}

std::vector<Definition> Definitions() {
  constexpr Column kDay{"day", "UInt32"};
  constexpr Column kType{"type", "String", "LowCardinality(String)"};
  constexpr Column kService{"service", "String", "LowCardinality(String)"};
  constexpr Column kTime{"time", "Int64", "Int64", "Delta, ZSTD(3)"};
  constexpr Column kSpan{"span", "Int64"};
  constexpr Column kRun{"run", "UInt64"};
  constexpr Column kAdded{"added", "Int64"};
  constexpr Column kData{"data", "String"};
  return {
      {"format", {{"version", "UInt32"}}, "version", "version", ""},
      {"types",
       {{"name", "String"},
        {"unit", "String"},
        {"aggregation", "UInt8"},
        {"scale", "UInt8"},
        kAdded},
       "name, added",
       "cityHash64(name)",
       ""},
      {"dictionary", {kDay, {"low", "UInt64"}, {"high", "UInt64"}, kData}, "low, high", "low"},
      {"names",
       {kDay, {"file_id", "String"}, kAdded, kData},
       "file_id, added",
       "cityHash64(file_id)"},
      {"samples",
       WithValue({kDay,
                  {"kind", "UInt8"},
                  kType,
                  kService,
                  kTime,
                  kSpan,
                  {"batch_low", "UInt64"},
                  {"batch_high", "UInt64"},
                  {"position", "UInt32", "UInt32", "Delta, ZSTD(3)"}},
                 kEpoch),
       "kind, type, service, time, batch_low, batch_high, position", "batch_low"},
      {.name = "sums",
       .columns = WithValue(
           {kDay, kRun, {"layer", "UInt8"}, {"tier", "UInt8"}, kType, kService, kTime, kSpan},
           {"carried", "UInt64"}),
       .order = "layer, tier, type, service, time, label_values, stack_low",
       .shard_by = "cityHash64(service, time, stack_low)",
       .partition_by = "(day, run)",
       .is_replacing = false},
      {.name = "runs",
       .columns = {kDay,
                   kRun,
                   {"revision", "UInt64"},
                   {"first_epoch", "UInt32"},
                   {"end_epoch", "UInt32"},
                   {"sealed", "UInt8"},
                   {"batches", "UInt64"},
                   {"checksum", "UInt64"},
                   {"first_time", "Int64"},
                   {"end_time", "Int64"},
                   {"max_span", "Int64"},
                   {"left_out", "Array(String)"}},
       .order = "day, run",
       .shard_by = "run",
       .version = "revision"},
  };
}

// Where the Keeper has the tables that we create.
constexpr std::string_view kKeeperPath = "/clickhouse/pilotlight/";

// By default ClickHouse acknowledges an insert, and replaces merged parts, before they are on disk.
// And its blocks are so small that few of their stacks repeat.
constexpr std::string_view kSettings =
    "fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,"
    " min_compress_block_size = 1048576";

using Engines = std::map<std::string, std::string, std::less<>>;  // By table.

class NodePreparer {
 public:
  NodePreparer(const Connection& node, const ClickHouseOptions& options,
               const std::string& on_cluster)
      : node_(node), options_(options), on_cluster_(on_cluster) {}

  Result<> ReadEngines(Engines& engines) const {
    return node_.Select(
        "SELECT name, engine_full FROM system.tables WHERE database = " + Quote(options_.database),
        {}, [&](ByteReader& in) {
          std::string& engine = engines[std::string(in.String())];
          engine = in.String();
        });
  }

  // `engines` is of the tables that any node has.
  Result<bool> Prepare(const Engines& engines) const {
    if (node_.has_replicas()) RETURN_IF_ERROR(CheckMacros(engines));
    RETURN_IF_ERROR(Create("DATABASE", QuoteName(options_.database), ""));
    for (const Definition& table : Definitions()) {
      // A new replica of a table that was made by hand would have another path, and share nothing.
      const auto found = engines.find(table.name);
      if (found == engines.end() || !node_.has_replicas() || found->second.contains(kKeeperPath)) {
        RETURN_IF_ERROR(
            Create("TABLE", Name(table.name), Columns(table, table.name) + Engine(table)));
      }
      if (options_.cluster.empty()) continue;
      const std::string twin = fmt::format("{}_all", table.name);
      RETURN_IF_ERROR(Create("TABLE", Name(twin),
                             fmt::format("{} ENGINE = Distributed({}, {}, {}, {})",
                                         Columns(table, twin), Quote(options_.cluster),
                                         Quote(options_.database), table.name, table.shard_by)));
    }
    RETURN_IF_ERROR(UpgradeSamples());
    return CheckEngines();
  }

 private:
  std::string Name(std::string_view table) const {
    return fmt::format("{}.{}", QuoteName(options_.database), table);
  }

  // Here at once, so that a fault shows, and on the others when they get to it.
  Result<> Create(std::string_view kind, const std::string& name, const std::string& rest) const {
    const std::string create = fmt::format("CREATE {} IF NOT EXISTS {}", kind, name);
    RETURN_IF_ERROR(node_.Run(create + rest));
    return on_cluster_.empty() ? Result<>() : node_.Queue(create + on_cluster_ + rest);
  }

  // Inserts of format 1 name no columns, and would be misread while servers are being upgraded. So
  // the table that they go to has the epoch only for those that name it.
  std::string Declare(const Column& column, std::string_view table) const {
    const bool is_hidden =
        column.name == kEpoch.name && (options_.cluster.empty() || table.ends_with("_all"));
    return fmt::format("{} {}{}{}", column.name,
                       node_.is_recent() ? column.recent_type : column.type,
                       is_hidden ? " MATERIALIZED 0" : "",
                       node_.is_recent() ? fmt::format(" CODEC({})", column.codec) : "");
  }

  std::string Columns(const Definition& table, std::string_view name) const {
    std::vector<std::string> columns;
    columns.reserve(table.columns.size());
    for (const Column& column : table.columns) columns.push_back(Declare(column, name));
    return fmt::format(" ({})", JoinText(columns, ", "));
  }

  std::string Engine(const Definition& table) const {
    std::vector<std::string> arguments;
    if (node_.has_replicas()) {
      arguments = {
          Quote(fmt::format("{}{}/{{shard}}/{}", kKeeperPath, options_.database, table.name)),
          "'{replica}'"};
    }
    if (!table.version.empty()) arguments.emplace_back(table.version);
    return fmt::format(
        " ENGINE = {}{}MergeTree({}){}{} ORDER BY ({}){}", node_.has_replicas() ? "Replicated" : "",
        table.is_replacing ? "Replacing" : "", JoinText(arguments, ", "),
        table.partition_by.empty() ? "" : " PARTITION BY ", table.partition_by, table.order,
        node_.is_recent() ? fmt::format(" SETTINGS {}", kSettings) : "");
  }

  Result<> CheckMacros(const Engines& engines) const {
    if (engines.contains("sums") && engines.contains("runs")) return {};
    std::uint64_t count = 0;
    RETURN_IF_ERROR(
        node_.Select("SELECT count() FROM system.macros WHERE macro IN ('shard', 'replica')", {},
                     [&](ByteReader& in) { count = in.Fixed<std::uint64_t>(); }));
    if (count == 2) return {};
    return Fail(ErrorCode::kUsage,
                "cluster '{}' has replicas, but ClickHouse at {} does not know which it is; define "
                "the macros `shard` and `replica` in each node's configuration",
                options_.cluster, node_.name());
  }

  // Rewrites no row: those of format 1 read as epoch 0, and keep their codec until they are merged.
  Result<> UpgradeSamples() const {
    std::set<std::string, std::less<>> outdated;
    RETURN_IF_ERROR(node_.Select(
        fmt::format("SELECT table FROM system.columns WHERE database = {} AND table IN ('samples',"
                    " 'samples_all') GROUP BY table HAVING countIf(name = 'epoch') = 0",
                    Quote(options_.database)),
        {}, [&](ByteReader& in) { outdated.emplace(in.String()); }));
    const bool is_recent = node_.is_recent();
    for (const std::string& table : outdated) {
      std::string changes =
          fmt::format("ADD COLUMN {}{}", is_recent ? "IF NOT EXISTS " : "", Declare(kEpoch, table));
      for (const Definition& definition : Definitions()) {
        for (const Column& column : definition.columns) {
          if (!is_recent || definition.name != table || column.name == kEpoch.name) continue;
          changes += fmt::format(", MODIFY COLUMN {} CODEC({})", column.name, column.codec);
        }
      }
      RETURN_IF_ERROR(
          node_.Run(fmt::format("ALTER TABLE {}{} {}", Name(table), on_cluster_, changes)));
    }
    return {};
  }

  Result<bool> CheckEngines() const {
    Engines engines;
    RETURN_IF_ERROR(ReadEngines(engines));
    bool syncs = node_.is_recent();
    for (const Definition& table : Definitions()) {
      const std::string& engine = engines[std::string(table.name)];
      // A replica that missed a write would answer with less, and not know.
      if (node_.has_replicas() && !engine.starts_with("Replicated")) {
        return Fail(
            ErrorCode::kUsage,
            "cluster '{}' has replicas, but ClickHouse at {} has no replicated table {}.{}; "
            "make it one, or name a new database with --clickhouse-database",
            options_.cluster, node_.name(), options_.database, table.name);
      }
      if (!syncs || engine.contains(kSettings)) continue;
      const Result<> altered = node_.Run(fmt::format("ALTER TABLE {}{} MODIFY SETTING {}",
                                                     Name(table.name), on_cluster_, kSettings));
      if (!altered && altered.error().code == ErrorCode::kUnavailable) return Fail(altered.error());
      syncs = altered.has_value();
    }
    return syncs;
  }

  const Connection& node_;
  const ClickHouseOptions& options_;
  const std::string& on_cluster_;
};

}  // namespace

Result<bool> PrepareTables(const Connection& connection, const ClickHouseOptions& options,
                           const std::string& on_cluster) {
  const std::vector<Connection> nodes = connection.EachNode();
  std::vector<NodePreparer> at_hand;
  Engines engines;
  for (const Connection& node : nodes) {
    const NodePreparer preparer(node, options, on_cluster);
    const Result<> read = preparer.ReadEngines(engines);
    if (read) {
      at_hand.push_back(preparer);
    } else if (connection.has_replicas() && read.error().code == ErrorCode::kUnavailable) {
      LogWarning("{}", read.error().message);
    } else {
      return Fail(read.error());
    }
  }
  bool syncs = true;
  for (const NodePreparer& preparer : at_hand) {
    Result<bool> prepared = preparer.Prepare(engines);
    syncs = syncs && prepared.value_or(true);
    if (prepared) continue;
    // A replica that came back with an empty disk cannot take its old place.
    if (!connection.has_replicas() || !engines.contains("runs") ||
        prepared.error().code != ErrorCode::kUnavailable)
      return prepared;
    LogWarning("{}; if it has lost its disk, run SYSTEM DROP REPLICA for it on another",
               prepared.error().message);
  }
  return syncs;
}

}  // namespace pilotlight::store::clickhouse
