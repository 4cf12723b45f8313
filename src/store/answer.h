#pragma once

#include "store/aggregator.h"
#include "store/rollup_rule.h"

namespace pilotlight::store {

// Aggregator under the names that store/clickhouse still uses.
struct Answer : Aggregator {
  Answer(ProfileType type, Duration step) : Aggregator(std::move(type), step, nullptr) {}
  void Book(StackId stack, LabelSetId labels, Time block, const Value& value) {
    Add(stack, labels, block, value);
  }
  void Cover(Time block, TimeRange held) { AddCoverage(block, held); }
};

}  // namespace pilotlight::store
