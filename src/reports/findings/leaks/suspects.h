#pragma once

// A cheap first look at every process, so that only a few need their histories read.

#include <map>
#include <span>

#include "reports/findings/leaks/gauges.h"

namespace pilotlight::leaks {

struct Survey {
  struct Process {
    TimeRange seen = TimeRange::None();  // To within a minute.
    bool has_stacks = false;
    double suspicion = 0;  // By how many times the least that counts it was growing at the end.
  };

  // All that is read: from well before the search's range, since a leak is judged by its whole
  // history, to after it, since a cache shows itself by stopping.
  TimeRange horizon;
  std::map<LabelValues, Process> processes;  // Those that ran during the search's range.
};

Result<Survey> SurveyProcesses(const Search& search, std::span<const Gauge> gauges);

}  // namespace pilotlight::leaks
