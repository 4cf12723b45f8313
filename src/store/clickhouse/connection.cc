#include "store/clickhouse/connection.h"

#include <array>
#include <atomic>
#include <condition_variable>
#include <set>

#include "base/log.h"
#include "base/text.h"
#include "store/aggregator.h"

namespace pilotlight::store::clickhouse {
namespace {

using Clock = std::chrono::steady_clock;

// A replica that is this far behind answers no query.
constexpr std::chrono::seconds kMaxReplicaLag = 5s;
constexpr std::chrono::milliseconds kQuorumTimeout = 10s;
// For this long after a replica was missed, inserts do not wait for it.
constexpr Duration kAloneFor = 10s;

// They go with every request, so that no user's profile can make an answer partial or a write late.
// All are known to ClickHouse 18.16.
constexpr auto kSettings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"wait_end_of_query", "1"},  // Else an error could follow a status of 200.
    {"skip_unavailable_shards", "0"},
    {"fallback_to_stale_replicas_for_distributed_queries", "0"},
    {"load_balancing", "in_order"},  // So that a statement reads what the one before it wrote.
    {"read_overflow_mode", "throw"},
    {"group_by_overflow_mode", "throw"},
    {"result_overflow_mode", "throw"},
    {"timeout_overflow_mode", "throw"},
    {"distinct_overflow_mode", "throw"},
    {"insert_distributed_sync", "1"},
    {"insert_allow_materialized_columns", "1"},
    {"max_insert_block_size", "1000000000"},  // A batch must be one block, to be atomic.
    {"max_query_size", "16777216"},
    {"max_bytes_before_external_group_by", "2000000000"},
});

// The same, for the releases that know them.
constexpr auto kRecentSettings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"async_insert", "0"},
    // Equal rows have the same day. Without this, FINAL reads all days whichever are asked for.
    {"do_not_merge_across_partitions_select_final", "1"},
    {"parallel_distributed_insert_select", "0"},  // Else each shard would sum its own rows.
});

Result<> SleepUntil(Clock::time_point time, const std::stop_token& cancel) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_until(lock, cancel, time, [] { return false; });
  return cancel.stop_requested() ? Cancelled() : Result<>();
}

Result<> Outcome(const std::expected<std::string, Failure>& answer) {
  return answer ? Result<>() : Fail(answer.error().error);
}

}  // namespace

struct Connection::Cluster {
  std::set<std::string, std::less<>> known_settings;
  std::uint64_t fewest_replicas = 1;  // Of a shard, as is the next.
  std::uint64_t most_replicas = 1;
  std::atomic<bool> missed_table;
  std::atomic<bool> is_alone;
  std::atomic<Clock::time_point> alone_until;
  std::atomic<Clock::time_point> replicated_by;
};

struct Connection::Route {
  std::vector<std::shared_ptr<Node>> nodes;
  std::atomic<std::size_t> current;
};

Connection::Connection(std::shared_ptr<Cluster> cluster, std::vector<std::shared_ptr<Node>> nodes)
    : cluster_(std::move(cluster)), route_(std::make_shared<Route>(std::move(nodes))) {}

Result<Connection> Connection::Open(const ClickHouseOptions& options) {
  std::vector<std::shared_ptr<Node>> nodes;
  for (const std::string_view url : SplitText(options.urls, ',')) {
    ASSIGN_OR_RETURN(nodes.emplace_back(), Node::Open(Trim(url), options));
  }
  if (nodes.empty() || (nodes.size() > 1 && options.cluster.empty())) {
    return Fail(ErrorCode::kUsage, "give --clickhouse one URL, or several with --cluster NAME");
  }
  Connection connection(std::make_shared<Cluster>(), std::move(nodes));
  RETURN_IF_ERROR(connection.Select("SELECT name FROM system.settings", {}, [&](ByteReader& in) {
    connection.cluster_->known_settings.emplace(in.String());
  }));
  if (!options.cluster.empty()) RETURN_IF_ERROR(connection.CountReplicas(options.cluster));
  return connection;
}

Result<> Connection::CountReplicas(const std::string& cluster) const {
  bool is_known = false;
  RETURN_IF_ERROR(
      Select(fmt::format("SELECT count() AS replicas FROM system.clusters WHERE cluster = {}"
                         " GROUP BY shard_num ORDER BY replicas",
                         Quote(cluster)),
             {}, [&](ByteReader& in) {
               cluster_->most_replicas = in.Fixed<std::uint64_t>();
               if (!std::exchange(is_known, true))
                 cluster_->fewest_replicas = cluster_->most_replicas;
             }));
  if (is_known) return {};
  return Fail(ErrorCode::kUsage,
              "ClickHouse at {} knows no cluster '{}'; name one from its system.clusters", name(),
              cluster);
}

std::vector<Connection> Connection::EachNode() const {
  std::vector<Connection> each;
  each.reserve(route_->nodes.size());
  for (const auto& node : route_->nodes) each.push_back({cluster_, {node}});
  return each;
}

bool Connection::Knows(std::string_view setting) const {
  return cluster_->known_settings.contains(setting);
}
bool Connection::has_replicas() const { return cluster_->most_replicas > 1; }
bool Connection::TakeMissedTable() const { return cluster_->missed_table.exchange(false); }
std::string Connection::name() const { return route_->nodes[route_->current]->name(); }

void Connection::Watch(const std::stop_token& cancel) const {
  if (route_->nodes.size() > 1) route_->nodes[route_->current]->Ping(cancel);
}

std::expected<std::string, Failure> Connection::Send(net::Request request,
                                                     MemoryReservation* memory) const {
  for (const auto& [setting, value] : kSettings) request.query.Add(setting, value);
  request.query.Add("max_replica_delay_for_distributed_queries",
                    std::to_string(kMaxReplicaLag.count()));
  for (const auto& [setting, value] : kRecentSettings) {
    if (Knows(setting)) request.query.Add(setting, value);
  }
  const std::vector<std::shared_ptr<Node>>& nodes = route_->nodes;
  const std::size_t first = route_->current;
  for (std::size_t tried = 0;;) {
    const std::size_t at = (first + tried) % nodes.size();
    auto answer = nodes[at]->Send(request, memory);
    if (!answer && answer.error().fault == Fault::kMissingTable) cluster_->missed_table = true;
    if (answer && at != first && route_->current.exchange(at) != at) {
      LogWarning("ClickHouse at {} is away; using {}", nodes[first]->name(), nodes[at]->name());
    }
    const Fault fault = answer ? Fault::kOther : answer.error().fault;
    const bool is_useless =
        fault == Fault::kAway || (fault == Fault::kMissingTable && has_replicas());
    if (!is_useless || ++tried == nodes.size()) return answer;
  }
}

Result<> Connection::Run(std::string_view sql, const std::stop_token& cancel) const {
  return Outcome(Send({.query = {{"distributed_ddl_task_timeout", "30"}},
                       .body = std::string(sql),
                       .cancel = cancel}));
}

Result<> Connection::Queue(std::string_view sql) const {
  return Outcome(
      Send({.query = {{"distributed_ddl_task_timeout", "0"}}, .body = std::string(sql)}));
}

Result<> Connection::Select(std::string_view sql, const ReadContext& context,
                            const std::function<void(ByteReader&)>& read_row) const {
  MemoryReservation memory(context.memory);
  const auto rows =
      Send({.body = fmt::format("{} FORMAT RowBinary", sql), .cancel = context.cancel}, &memory);
  RETURN_IF_ERROR(Outcome(rows));
  ByteReader in(*rows);
  while (!in.rest().empty()) read_row(in);
  if (in.ok()) return {};
  return Fail(ErrorCode::kFailed, "{} gave an answer that is not ClickHouse's", name());
}

// Without a quorum, what a replica has acknowledged would be out of reach for as long as it is
// down. With one that cannot be had, nothing could be written. So it is asked for while it can be.
Result<> Connection::SendInsert(const net::Request& request) const {
  Cluster& cluster = *cluster_;
  const auto note_lag = [&] { cluster.replicated_by = Clock::now() + 2 * kMaxReplicaLag; };
  const Clock::time_point deadline = Clock::now() + kQuorumTimeout;
  while (cluster.fewest_replicas > 1 && Clock::now() > cluster.alone_until.load()) {
    net::Request with_quorum = request;
    with_quorum.query.Add("insert_quorum", "2");
    with_quorum.query.Add("insert_quorum_timeout", std::to_string(kQuorumTimeout.count()));
    const auto answer = Send(std::move(with_quorum));
    if (answer && cluster.is_alone.exchange(false)) LogInfo("writes reach two replicas again");
    if (answer && cluster.most_replicas > 2) note_lag();
    const Fault fault = answer ? Fault::kOther : answer.error().fault;
    if (fault == Fault::kQuorumBusy && Clock::now() < deadline) {
      RETURN_IF_ERROR(SleepUntil(Clock::now() + 20ms, request.cancel));
      continue;
    }
    if (fault != Fault::kNoQuorum && fault != Fault::kQuorumBusy) return Outcome(answer);
    cluster.alone_until = Clock::now() + kAloneFor;
    if (!cluster.is_alone.exchange(true)) {
      LogWarning("a replica is away, so writes go to only one: {}", answer.error().error.message);
    }
  }
  const auto answer = Send(request);
  if (has_replicas()) note_lag();
  return Outcome(answer);
}

Result<> Connection::Insert(std::string_view table, std::string rows) const {
  if (rows.empty()) return {};
  // A replica would skip a block that it knows a dead one to have. The tables merge equal rows.
  return SendInsert({.query = {{"query", fmt::format("INSERT INTO {} FORMAT RowBinary", table)},
                               {"insert_deduplicate", "0"}},
                     .body = std::move(rows)});
}

Result<> Connection::InsertSelected(std::string_view table, std::string_view select,
                                    const std::stop_token& cancel) const {
  const Connection current(cluster_, {route_->nodes[route_->current]});
  return current.SendInsert(
      {.body = fmt::format("INSERT INTO {} {}", table, select), .cancel = cancel});
}

Result<> Connection::AwaitReplicas(const std::stop_token& cancel) const {
  return SleepUntil(cluster_->replicated_by, cancel);
}

}  // namespace pilotlight::store::clickhouse
