#pragma once

#include <memory>

#include "profile/batch.h"
#include "profile/names.h"
#include "store/clickhouse/schema.h"

namespace pilotlight::store::clickhouse {

// Inserts batches. All rows of one go to one shard and partition in one block, which ClickHouse
// writes whole or not at all, and after the stacks that they refer to. Safe from any thread.
class Writer {
 public:
  explicit Writer(const Schema& schema);
  ~Writer();

  Result<> Write(const Batch& batch);
  Result<> AddNames(const Names& names);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pilotlight::store::clickhouse
