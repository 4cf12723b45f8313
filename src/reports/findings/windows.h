#pragma once

// A range is searched in windows that lie on a fixed grid, so that what is found in one does not
// depend on how long the range is.

#include <map>
#include <vector>

#include "analysis/statistics/peaks.h"
#include "reports/findings/search.h"

namespace pilotlight {

struct Window {
  TimeRange range;
  bool is_fine = true;  // If not, it is a day, to be read by the minute.
};

// Those that have samples of the search's type, the earliest first. The latest are fine, for as
// many samples as can be read in a few seconds; a note says where that ends.
Result<std::vector<Window>> WindowsOf(const Search& search);

// The amounts, in the type's unit, of the blocks that have any.
using Series = std::map<Time, Use>;
void AddRow(const Profile& profile, const Profile::Row& row, Series& series);
double AmountIn(const Series& series, TimeRange range);

// The selection's totals over time, for each combination of these labels' values.
Result<std::map<LabelValues, Series>> ReadSeries(Querier& querier, const Selection& selection,
                                                 Duration step,
                                                 const std::vector<std::string>& names);

// What the same services used in that range, in nanoseconds. Conditions on waits do not apply.
Result<std::map<LabelValues, Series>> ReadCpuSeries(Querier& querier, const Selection& selection,
                                                    Duration step, std::string_view type = "cpu");

}  // namespace pilotlight
