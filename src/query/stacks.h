#pragma once

// The read behind a flame graph, its table and its warnings, which one view of the page shares.

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "query/querier.h"

namespace pilotlight {

struct StackDetail {
  // Stretches of time, or failing those hosts, are kept apart. Their scatter widens intervals.
  bool blocks = false;
  bool lines = false;
  std::string label;  // Its values are kept apart.
};

struct Stacks {
  Profile profile;
  std::vector<Profile::Row> unfiltered_rows;  // Only if the selection has a filter.
  Value unfiltered_total;

  std::size_t MemoryBytes() const {
    return profile.MemoryBytes() + unfiltered_rows.size() * sizeof(Profile::Row);
  }
};

// The length of the time blocks for a type of sums; zero if its samples fall into too few.
Result<Duration> FindBlockStep(Querier& querier, const Selection& selection);

// The answer may have more detail than was asked for. A gauge never has time blocks.
Result<std::shared_ptr<const Stacks>> ReadStacks(Querier& querier, const Selection& selection,
                                                 StackDetail detail = {});

// The same in parts, of which none but the one at hand is held. A part that is `first` voids any
// before it. Where the detail has a label and the selection no filter, all stacks are empty.
Result<> FoldStacks(Querier& querier, const Selection& selection, const StackDetail& detail,
                    const std::function<void(const Stacks&, bool first)>& fold);

}  // namespace pilotlight
