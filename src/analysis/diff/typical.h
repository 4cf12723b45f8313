#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/diff/pairing.h"

namespace pilotlight {

// A ratio of the new side to the base, with the variance of its logarithm.
struct Ratio {
  double value = 1;
  double variance = 0;
};

// How much the typical function changed: what traffic and machine speed did to all alike. It is
// the precision-weighted mean of the functions' log ratios, without the outliers from their median.
class TypicalRatio {
 public:
  // Nothing with under `min_terms` functions to tell by. `drift` is the least relative variance by
  // which a function differs between the sides for no reason, beyond its sampling.
  static std::optional<TypicalRatio> Find(const Pairing& pairing, std::size_t min_terms,
                                          double drift);

  Ratio ratio() const { return Without(nullptr); }
  // As the other functions give it, so that none is its own yardstick.
  Ratio For(const std::string& function) const;
  // By how much the other functions strayed from the ratio, beyond their own noise: the standard
  // deviation of the logarithm, weighted by their size.
  double UnevennessWithout(const std::string& function) const;
  // At least the given one; more if the large functions scatter more than that explains.
  double drift() const { return drift_; }

 private:
  // A function, or a pool of those that have too few samples alone.
  struct Term {
    double log_ratio = 0;
    double variance = 0;  // Without drift.
    double amount = 0;    // On both sides.
    double residual = 0;  // Its squared deviation less its variance, times its amount.
    bool inlier = false;
  };

  void AddTerms(const Pairing& pairing);
  bool RestsOnOneFunction(const Pairing& pairing) const;
  void MeasureDrift(double centre);
  void FindInliers(double centre);
  void MeasureResiduals();
  void SetInlier(Term& term, bool inlier);
  double Precision(const Term& term) const { return 1 / (term.variance + drift_); }
  Ratio Without(const Term* term) const;

  std::vector<Term> terms_;
  std::map<std::string, std::size_t> term_of_;  // Of the functions that are not pooled.
  double drift_ = 0;
  double amount_ = 0;  // Sums over all terms.
  double residuals_ = 0;
  double precision_ = 0;  // Sums over the inliers.
  double weighted_logs_ = 0;
};

}  // namespace pilotlight
