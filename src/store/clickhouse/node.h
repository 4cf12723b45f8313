#pragma once

#include <expected>
#include <mutex>
#include <stop_token>
#include <string>

#include "base/memory_budget.h"
#include "net/client.h"
#include "store/clickhouse/clickhouse_store.h"

namespace pilotlight::store::clickhouse {

// Why a statement failed, as far as that decides what to do next.
enum class Fault : std::uint8_t {
  kOther,
  kAway,          // The node does not answer, or has lost its Keeper. Another may do better.
  kMissingTable,  // Or database.
  kNoQuorum,      // Too few replicas are up, or took the insert in time.
  kQuorumBusy,    // An earlier insert still waits for its replicas.
};

struct Failure {
  Error error;
  Fault fault = Fault::kOther;
};

// One node's HTTP interface. Safe from any thread.
class Node {
 public:
  static Result<std::shared_ptr<Node>> Open(std::string_view url, const ClickHouseOptions& options);
  Node(net::Client client, net::Client pinger)
      : client_(std::move(client)), pinger_(std::move(pinger)) {}

  // `memory`, if any, is charged for the answer.
  std::expected<std::string, Failure> Send(net::Request request, MemoryReservation* memory);
  // If the node does not answer soon, all that waits for it fails as kAway.
  void Ping(const std::stop_token& cancel);

  std::string name() const { return client_.url().ToString(); }

 private:
  std::stop_token GivenUp();

  net::Client client_;
  net::Client pinger_;
  std::mutex mutex_;
  std::stop_source give_up_;
};

}  // namespace pilotlight::store::clickhouse
