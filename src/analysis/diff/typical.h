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

// How much the typical function changed: what traffic and machine speed did to all alike. Each
// function has a vote, whatever its size, on which of them moved together; those then give the
// ratio by their precision.
class TypicalRatio {
 public:
  // Nothing with under `fewest` functions to tell by. `drift` is the least relative variance by
  // which a function differs between the sides for no reason, beyond its sampling.
  static std::optional<TypicalRatio> Find(const Pairing& pairing, std::size_t fewest, double drift);

  Ratio ratio() const { return Without(nullptr); }
  // As the other functions give it, so that none is its own yardstick.
  Ratio For(const std::string& function) const;
  // By how much the other functions strayed from the ratio, beyond their own noise: the standard
  // deviation of the logarithm, weighted by their size.
  double UnevennessWithout(const std::string& function) const;
  // At least the given one; more if the large functions scatter more than that explains.
  double drift() const { return drift_; }

 private:
  // A function, or a bundle of those that are too small to vote alone.
  struct Voter {
    double log_ratio = 0;
    double variance = 0;  // Without drift.
    double amount = 0;    // On both sides.
    double straying = 0;  // Its squared deviation less its variance, times its amount.
    bool agrees = false;
  };

  void Enrol(const Pairing& pairing);
  bool IsMereFringe(const Pairing& pairing) const;
  void MeasureDrift(double centre);
  void FindMajority(double centre);
  void MeasureStraying();
  void Count(Voter& voter, bool agrees);
  double Precision(const Voter& voter) const { return 1 / (voter.variance + drift_); }
  Ratio Without(const Voter* voter) const;

  std::vector<Voter> voters_;
  std::map<std::string, std::size_t> voter_of_;  // Of the functions that vote alone.
  double drift_ = 0;
  double amount_ = 0;  // Sums over all voters.
  double straying_ = 0;
  double precision_ = 0;  // Sums over the voters that agree.
  double weighted_logs_ = 0;
};

}  // namespace pilotlight
