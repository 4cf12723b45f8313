#pragma once

// When a selection was being profiled. Without that, no samples cannot be told from no work.

#include "query/moments.h"
#include "query/querier.h"

namespace pilotlight {

struct Observation {
  // From the first to the last moment of the selection's range in which its type was collected.
  TimeRange range = TimeRange::None();
  // When capture was running, or a pushed or imported profile lasted.
  Moments observed;
  // When capture is known to have been down, and nothing was pushed. Averages leave these out.
  // Between pushes nobody can tell whether the program or the profiler had stopped, so those holes
  // are neither observed nor gaps.
  Moments gaps;

  // What an average over `part` of the range divides by.
  Duration Counted(TimeRange part = {}) const {
    part = part.Intersect(range);
    return part.length() - gaps.LengthWithin(part);
  }
};

// The filter does not apply.
Result<Observation> Observe(Querier& querier, const Selection& selection);

// From the selection's first sample to its last, to within a small part of that.
Result<TimeRange> ReadExtent(Querier& querier, Selection selection);

// For how long the selected processes ran, such as those of one version. Zero if the samples do not
// come from a running service, but from files.
Result<Duration> ReadLifetime(Querier& querier, const Selection& selection);

}  // namespace pilotlight
