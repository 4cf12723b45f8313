#pragma once

// Weighs all the gauges of one process against each other, so that a leak is found once, in the
// gauge that says most about it.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/own/provenance.h"
#include "reports/findings/leaks/gauges.h"

namespace pilotlight::leaks {

struct Leak {
  LabelValues process;
  Gauge gauge;
  Language language{};
  std::string function;  // Empty if the gauge names none.
  std::vector<std::string> stack;
  TimeRange range;
  Estimate per_second;
  double held = 0;  // At the end, by the whole process.
};

struct Verdict {
  std::vector<Leak> leaks;
  std::string growing;     // If no leak: what is growing, though it may yet stop.
  std::string unsearched;  // Why some leak could have been missed.
};

// The last value of a gauge or measure of the process within `range`.
Result<std::optional<double>> ReadLast(const Search& search, std::string_view type,
                                       const LabelValues& process, TimeRange range);

// `was_killed`: for want of memory, which is proof enough that growth would not have stopped.
Result<Verdict> JudgeProcess(const Search& search, std::span<const Gauge> gauges,
                             const LabelValues& process, TimeRange horizon, bool was_killed);

}  // namespace pilotlight::leaks
