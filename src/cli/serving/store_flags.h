#pragma once

#include <memory>
#include <string>

#include "cli/command.h"
#include "store/clickhouse/clickhouse_store.h"
#include "store/sqlite/store.h"

namespace pilotlight {

// Where a server keeps its history, and how much of it.
struct StoreFlags {
  std::string data;
  StoreOptions options;
  ClickHouseOptions clickhouse;

  void Declare(Flags& flags);
  Result<std::unique_ptr<Store>> Open() const;
};

}  // namespace pilotlight
