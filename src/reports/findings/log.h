#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "reports/findings/findings.h"

namespace pilotlight {

// What a server has found in its store so far. Only the time whose samples have changed is searched
// again, so an answer is quick, and a finding keeps its start however long it lasts. Nothing is
// lost with it, since all can be found anew. Safe to call from several threads.
class FindingLog {
 public:
  // Searches what has arrived since the last time, or at first the last hour.
  Result<> Refresh(Querier& querier);

  // As QueryFindings.
  Result<Findings> Answer(Querier& querier, const Selection& selection);

  // Those that still go on, and kills and stalls for some minutes after. The costliest first.
  std::vector<Finding> Standing(Time now) const;

  // How long the latest search of the newest samples took.
  Duration last_cost() const;

 private:
  struct Entry {
    Finding finding;
    Time found;  // The end of the data by then.
  };
  using Digests = std::map<Time, std::uint64_t>;

  Result<> Update(Querier& querier, TimeRange range, bool newest_too);
  TimeRange WithLatestFindings(TimeRange range) const;
  void Apply(Findings fresh, bool is_newest);

  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
  Digests digests_;  // Of each block of time as it was searched.
  Findings newest_;  // The latest search of the newest samples, without its findings.
  std::vector<std::pair<TimeRange, std::string>> notes_;  // Of searches further back.
  Duration last_cost_{};
};

}  // namespace pilotlight
