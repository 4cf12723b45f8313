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
  double score = 0;      // Highest for the window that fits the peak best.
  bool is_rare = false;  // Next to nothing is used at other times, as with a job.
};

// The excess below which nobody would care, however unusual it is.
struct MinExcess {
  double in_all = 0;
  double per_block = 0;
};

// The stretches that hold several times the usual amount and at least `least` more, beyond sampling
// noise. What happens four times is a habit and no peak, and so is a job that runs twice.
std::vector<Peak> FindPeaks(std::span<const Use> blocks, MinExcess least);

// Whether any stretch holds `factor` times a quiet one's amount, and `least` more. It is far
// quicker.
bool MayHavePeak(std::span<const Use> blocks, MinExcess least, double factor);

}  // namespace pilotlight
