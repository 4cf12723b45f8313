#pragma once

#include <cstdint>
#include <random>

#include "capture/model/events.h"

namespace pilotlight {

// When switches are followed, if following them all would cost too much.
//
// Each batch is watched for the same share of its length, so that its totals can be scaled up on
// their own. The window starts at random and wraps around the batch's end, so every moment has the
// same chance, whatever the period of a program.
class WatchSchedule {
 public:
  // A shorter window would cost more to begin and end than to watch.
  static constexpr int kSteps = 32;

  WatchSchedule(Duration batch_length, std::uint64_t seed) : length_(batch_length), random_(seed) {}

  // Rounds `share` to a few values, so that weights repeat and store well.
  void BeginBatch(Instant start, double share);

  double share() const { return static_cast<double>(steps_) / kSteps; }
  Duration unwatched() const { return length_ - watched(); }
  bool Watches(Instant now) const { return Phase(now) < watched(); }
  Instant NextChange(Instant now) const;

 private:
  Duration watched() const { return length_ * steps_ / kSteps; }
  Duration Phase(Instant now) const;

  Duration length_;
  std::mt19937_64 random_;
  int steps_ = kSteps;
  Instant origin_;  // The start of a window, at or before that of the batch.
};

}  // namespace pilotlight
