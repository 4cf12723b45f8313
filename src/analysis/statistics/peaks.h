#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "analysis/estimate.h"

namespace pilotlight {

// What was used in one of a row of equal time blocks.
struct Use {
  double amount = 0;
  double variance = 0;
};

struct Peak {
  std::size_t first = 0;  // The position of its first block.
  std::size_t length = 0;
  double usual = 0;  // What that many blocks hold at other times.
  Estimate excess;
  double score = 0;  // Highest for the window that fits the peak best.
};

// The excess below which nobody would care, however unusual it is.
struct MinExcess {
  double in_all = 0;
  double per_block = 0;
};

// The stretches, of any length up to a sixth of the row, that hold several times the usual amount
// and at least `least` more, beyond sampling noise. What happens four times or more is a
// habit and no peak, so there are at most three.
std::vector<Peak> FindPeaks(std::span<const Use> blocks, MinExcess least);

}  // namespace pilotlight
