#pragma once

#include <memory>

#include "profile/batch.h"
#include "profile/names.h"
#include "store/clickhouse/retention_policy.h"

namespace pilotlight::store::clickhouse {

// Inserts batches. All rows of one go to one shard and partition in one block, which ClickHouse
// writes whole or not at all, and after the stacks that they refer to. Safe from any thread.
class Writer {
 public:
  Writer(const Schema& schema, RetentionPolicy& retention);
  ~Writer();

  // False if the store had a batch of this id already.
  Result<bool> Write(const Batch& batch);
  Result<> AddNames(const Names& names);
  // So that a type whose row was lost is declared again.
  Result<> RefreshTypes(const std::stop_token& cancel);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pilotlight::store::clickhouse
