#include "capture/sampling/bpf/clock_schedule.h"

#include <gtest/gtest.h>

#include <cmath>

namespace pilotlight {
namespace {

constexpr double kRate = 99;
constexpr Duration kRun = 8s;
constexpr double kShare = 0.25;

// Of the share that is measured, over many runs.
struct Errors {
  double mean = 0;
  double deviation = 0;
  double largest = 0;
  double ticks_per_second = 0;
};

// The program spends the first quarter of each of its cycles in one function. A tick weighs the
// time since the last, as in the kernel.
Errors Simulate(double cycles_per_second, int runs) {
  Errors errors;
  for (int run = 0; run < runs; ++run) {
    ClockSchedule schedule(run);
    Duration last_tick{};
    Duration inside{};
    for (Duration start{}, period; start < kRun;) {
      const Duration end = std::min(kRun, start + schedule.Draw(kRate, {&period, 1}));
      for (Duration tick = start + period; tick < end; last_tick = tick, tick += period) {
        const double cycles = cycles_per_second * (tick / 1.0s) + 1.0 * run / runs;
        if (cycles - std::floor(cycles) < kShare) inside += tick - last_tick;
        errors.ticks_per_second += 1.0s / kRun / runs;
      }
      start = end;
    }
    const double error = 1.0 * inside / last_tick - kShare;
    errors.mean += error / runs;
    errors.deviation = std::hypot(errors.deviation, error / std::sqrt(runs));
    errors.largest = std::max(errors.largest, std::abs(error));
  }
  return errors;
}

// Independent samples would have a deviation of 0.015.
TEST(ClockSchedule, MeasuresAProgramAtItsOwnRateClosely) {
  for (const double cycles_per_second : {kRate, 100.0}) {
    const Errors errors = Simulate(cycles_per_second, 2000);
    EXPECT_LT(errors.deviation, 0.01);
    EXPECT_LT(errors.largest, 0.04);
    EXPECT_NEAR(errors.ticks_per_second, kRate, 0.3);
  }
}

TEST(ClockSchedule, IsUnbiasedWhateverTheProgramsRate) {
  for (int step = 0; step < 60; ++step) {
    const double cycles_per_second = 4 * std::pow(1.1, step);
    const Errors errors = Simulate(cycles_per_second, 200);
    EXPECT_NEAR(errors.mean, 0, 0.005) << cycles_per_second;
    EXPECT_LT(errors.deviation, 0.026) << cycles_per_second;
  }
}

}  // namespace
}  // namespace pilotlight
