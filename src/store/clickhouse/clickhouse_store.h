#pragma once

// History in ClickHouse, for more than one machine can hold. Any number of servers may share it.

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "store/retention.h"
#include "store/store.h"

namespace pilotlight {

struct ClickHouseOptions {
  // Of the HTTP interface, with the credentials if any. Those of a cluster's nodes are separated by
  // commas; the first that answers takes the queries.
  std::string urls;
  std::string cluster;  // Empty for a single node.
  std::string database = "pilotlight";
  std::string password;  // For a URL that has none.
  std::string ca_file;
  std::optional<Duration> retention;  // Replaces the stored one, for all servers, as does the next.
  std::optional<Duration> raw_retention;

  // For tests.
  std::function<Time()> clock = Now;
  std::function<Duration()> uptime = store::Uptime;
  bool background = true;  // Whether threads probe, roll up and expire.
};

// Creates the tables if need be. A shard that is away makes any call kUnavailable. A write that
// fails so may have been kept all the same; sent again under its id, it still counts once.
Result<std::unique_ptr<Store>> OpenClickHouse(ClickHouseOptions options);

}  // namespace pilotlight
