#pragma once

#include "analysis/diff/pairing.h"

namespace pilotlight {

// What a factor may have to be multiplied by, when only its range is known.
struct Tolerance {
  double min = 1;
  double max = 1;
};

// One function's two amounts, against the claim that the new one is `factor` times the base.
class Contrast {
 public:
  // `further` is the relative variance that does not come from the function's own sampling.
  Contrast(const Pair& pair, double factor, Noise further, Tolerance tolerance = {});

  // The change after scaling. It is unknown for a new function, and has no interval without noise
  // to measure it by.
  Estimate Change() const;
  // `alpha` is the chance of a verdict where the claim is true.
  Verdict Judge(double alpha) const;
  // The growth that Judge would find four times in five.
  double Detectable(double alpha) const;
  // All of the relative variance, were the claim true.
  double NullVariance() const { return NullSampling() + further_.variance; }
  const Noise& further() const { return further_; }

 private:
  Verdict JudgeAgainst(double factor, double alpha) const;
  bool measurable() const;
  double NullSampling() const;
  double SamplingScore(double factor) const;

  const Pair& pair_;
  double factor_;
  Noise further_;
  Tolerance tolerance_;
};

}  // namespace pilotlight
