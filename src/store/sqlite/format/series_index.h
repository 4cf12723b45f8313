#pragma once

// The index with which a query finds its series without reading the others. Files of samples and
// of rollups have it, from format 2.

#include <map>
#include <optional>

#include "profile/selector.h"
#include "store/sqlite/format/partition.h"

namespace pilotlight::store {

// The series of one dictionary and type, which have consecutive ids. A rollup may also have
// aggregates of them: series that hold their sums without some labels, such as `host` and `pod`.
struct SeriesGroup {
  std::int64_t type = 0;
  IdRange members;
  IdRange aggregates{0, 0};       // They follow the members.
  std::set<std::string> omitted;  // The labels that aggregates lack.
  bool has_minute_stacks = false;

  bool HasAggregates(Tier tier, Layer layer) const {
    return !aggregates.empty() && tier != Tier::kSamples &&
           (tier != Tier::kMinute || layer != Layer::kStacks || has_minute_stacks);
  }
};

class SeriesIndexBuilder {
 public:
  // In the order of their ids. `labels` are packed, and `row_labels` the names that its rows add.
  void AddSeries(std::int64_t id, std::string_view labels, const std::set<std::string>& row_labels);
  void AddGroup(SeriesGroup group) { groups_.push_back(std::move(group)); }

  // Nothing may be added to the partition afterwards.
  Result<> Write(Partition& partition) const;

 private:
  struct Postings {
    ByteWriter gaps;
    std::int64_t last = 0;
  };

  std::map<std::pair<std::string, std::string>, Postings> postings_;  // By label.
  std::vector<SeriesGroup> groups_;
};

// Those of the type with this name, or if it is empty of any.
Result<std::vector<SeriesGroup>> ReadSeriesGroups(Partition& partition, std::string_view type);

// The ids, in order, of the series in which the selector may find rows. Nothing if that may be any.
Result<std::optional<std::vector<std::int64_t>>> FindSeries(Partition& partition,
                                                            const Selector& selector);

}  // namespace pilotlight::store
