#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "store/clickhouse/node.h"
#include "store/clickhouse/sql.h"

namespace pilotlight::store::clickhouse {

struct ReadContext {
  std::stop_token cancel;
  MemoryAccount* memory = nullptr;  // Charged for an answer while it is read.
};

// Sends statements to one of a cluster's nodes, and to the next if that one is away, so each must
// be safe to repeat. Rows travel as RowBinary: numbers in little-endian, strings and arrays after a
// varint count. Copies share their state. Safe from any thread.
class Connection {
 public:
  // Asks a node which settings it knows, and how many replicas the cluster has.
  static Result<Connection> Open(const ClickHouseOptions& options);
  // For each node, a connection to it alone.
  std::vector<Connection> EachNode() const;

  Result<> Run(std::string_view sql, const std::stop_token& cancel = {}) const;
  // Does not wait for the other nodes to run a statement ON CLUSTER.
  Result<> Queue(std::string_view sql) const;
  // `read_row` is called until it has read all of the answer.
  Result<> Select(std::string_view sql, const ReadContext& context,
                  const std::function<void(ByteReader&)>& read_row) const;
  // Returns once every shard has its rows, on two replicas if two are up.
  Result<> Insert(std::string_view table, std::string rows) const;
  // The same, but it fails rather than go to a second node.
  Result<> InsertSelected(std::string_view table, std::string_view select,
                          const std::stop_token& cancel) const;
  // Returns once any replica that answers queries has all that was inserted.
  Result<> AwaitReplicas(const std::stop_token& cancel) const;

  // Moves statements off any node that has gone silent. Call it every few seconds.
  void Watch(const std::stop_token& cancel) const;

  bool Knows(std::string_view setting) const;
  // Whether the release is of the last years, and not as old as Debian's.
  bool is_recent() const { return Knows("async_insert"); }
  bool has_replicas() const;
  // Whether a statement has failed for want of a table since the last call.
  bool TakeMissedTable() const;
  std::string name() const;

 private:
  struct Cluster;
  struct Route;
  Connection(std::shared_ptr<Cluster> cluster, std::vector<std::shared_ptr<Node>> nodes);

  Result<> CountReplicas(const std::string& cluster) const;
  std::expected<std::string, Failure> Send(net::Request request,
                                           MemoryReservation* memory = nullptr) const;
  Result<> SendInsert(const net::Request& request) const;

  std::shared_ptr<Cluster> cluster_;
  std::shared_ptr<Route> route_;
};

// Calls `read` for each element of an array.
template <class Read>
void ReadArray(ByteReader& in, Read read) {
  for (std::size_t left = in.Count(); left > 0; --left) read();
}

inline Time ReadTime(ByteReader& in) { return TimeFromNanos(in.Fixed<std::int64_t>()); }

}  // namespace pilotlight::store::clickhouse
