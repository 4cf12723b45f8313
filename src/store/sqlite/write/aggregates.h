#pragma once

// Rollups across series. A query that does not tell a service's hosts or pods apart reads one
// aggregate in the place of all their series.

#include "store/sqlite/format/series_index.h"

namespace pilotlight::store {

// A series that has been written to a rollup.
struct WrittenSeries {
  std::int64_t id = 0;
  std::string labels;                // Packed.
  std::set<std::string> row_labels;  // The names of those that its rows add.
  std::vector<ChunkRef> chunks;
};

struct Aggregate {
  std::string labels;
  std::vector<const WrittenSeries*> members;
};

// Leaves out the labels with the most values, until a few aggregates stand for all of `series`, and
// fills in what `group` says of them. None if they would save little.
std::vector<Aggregate> PlanAggregates(std::span<const WrittenSeries> series, SeriesGroup& group);

// Sums the members' chunks into new ones of the series `id`.
Result<> WriteAggregate(Partition& rollup, const SeriesGroup& group, const Aggregate& aggregate,
                        std::int64_t id);

}  // namespace pilotlight::store
