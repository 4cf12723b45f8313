#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/diff/diff.h"

namespace pilotlight {

// One function on one side, or the side's total.
struct Observed {
  double amount = 0;  // In the type's unit, as the mean over the runs.
  // What one sample adds to it, so that its sampling variance is weight × amount. Zero if unknown.
  double weight = 0;
  // How much more than sampling explains it varies between runs, or else over time. A function's is
  // that of its share; the total's is its own.
  Noise excess;
  Noise own_excess;            // Of a function's amount, between runs.
  std::vector<double> by_run;  // Its amount in each, if there are several and it is in any.

  double count() const { return amount / weight; }
};

struct Pair {
  std::string name;
  Observed base;
  Observed next;

  bool counted() const { return base.weight > 0 && next.weight > 0; }
};

// The functions with self values on either side.
struct Pairing {
  Pair total;
  std::vector<Pair> functions;
  std::vector<std::string> notes;
};

// With `per_second`, runs of unequal length do not count as noisy for that.
Pairing PairUp(std::span<const DiffRun> base, std::span<const DiffRun> next, bool per_second);

// A name without what compilers and runtimes add anew in each build or run, such as a clone's
// number or a hash.
std::string StableName(std::string_view name);

}  // namespace pilotlight
