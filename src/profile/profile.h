#pragma once

#include <string>
#include <vector>

#include "base/time.h"
#include "profile/dictionary.h"
#include "profile/type.h"
#include "profile/value.h"

namespace pilotlight {

// The samples of one type, merged by stack and by whatever the Split kept apart.
struct Profile {
  struct Row {
    StackId stack{};
    LabelSetId labels{};  // Only those of the Split.
    Time block{};         // Split::BlockOf its samples.
    // A gauge's is its average over the time that has snapshots, within the block if there are
    // blocks. So the rows of one block always add up to that block's total.
    Value value;
  };

  ProfileType type;
  // The part of the query's range in which this type was being collected, first to last.
  TimeRange range = TimeRange::None();
  // If the Split asks: the spans of the selected samples within the range, united and in order.
  // Captured profiles' sums need not be in it, since their capture's measures say more.
  std::vector<TimeRange> covered;
  Duration step{};  // Of the blocks; zero if there are none.
  Dictionary dictionary;
  std::vector<Row> rows;  // One per stack, label set and block, in no order.
  // What the reader must be told, such as that the detail asked for was no longer kept.
  std::vector<std::string> notes;

  Value Total() const {
    Value total;
    for (const Row& row : rows) total += row.value;
    return total;
  }
  std::size_t MemoryBytes() const {
    return rows.capacity() * sizeof(Row) + dictionary.MemoryBytes();
  }
  // Indexed by stack. A gauge must have no time blocks.
  std::vector<Value> TotalsByStack() const {
    std::vector<Value> totals(dictionary.stack_count());
    for (const Row& row : rows) totals[Index(row.stack)] += row.value;
    return totals;
  }
};

}  // namespace pilotlight
