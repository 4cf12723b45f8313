#include "analysis/statistics/steady_growth.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>
#include <vector>

namespace pilotlight {
namespace {

constexpr GrowthRule kRule{.min_amount = 4, .min_seconds = 80};
using Curve = std::function<double(double seconds)>;

// Averages over 5 s.
std::vector<Level> Exact(const Curve& curve, double seconds) {
  std::vector<Level> levels;
  for (int from = 0; from + 5 <= seconds; from += 5) {
    Level& level = levels.emplace_back(from + 2.5);
    for (int part = 0; part < 5; ++part) level.amount += curve(from + part + 0.5) / 5;
  }
  return levels;
}

// Of a rising curve, sampled once in each half unit.
std::vector<Level> Sampled(const Curve& curve, double seconds, std::mt19937& random) {
  std::vector<Level> levels = Exact(curve, seconds);
  double before = 0;
  int samples = 0;
  for (Level& level : levels) {
    const double added = level.amount - std::exchange(before, level.amount);
    if (added > 0) samples += std::poisson_distribution<int>(2 * added)(random);
    level = {level.seconds, samples / 2.0, samples / 4.0};
  }
  return levels;
}

double RateOf(const Curve& curve, double seconds) {
  const auto growth = FindSteadyGrowth(Exact(curve, seconds), kRule);
  return growth ? growth->per_second.value : 0;
}

TEST(SteadyGrowth, FindsALeakBehindStartUpAndUnderUpsAndDowns) {
  EXPECT_NEAR(RateOf([](double t) { return t / 2; }, 90), 0.5, 0.01);
  EXPECT_NEAR(RateOf([](double t) { return 20 * std::min(t, 15.0) + t / 2; }, 110), 0.5, 0.02);
  EXPECT_NEAR(RateOf([](double t) { return 900 + std::max(t - 3000, 0.0) / 2; }, 3100), 0.5, 0.02);
  for (const double seconds : {100, 105, 110, 115}) {
    EXPECT_NEAR(RateOf([](double t) { return t / 2 + std::fmod(t, 17); }, seconds), 0.5, 0.1);
    const auto with_job = [](double t) { return t / 2 + (std::fmod(t, 30) < 4 ? 100 : 0); };
    EXPECT_NEAR(RateOf(with_job, seconds), 0.5, 0.1);
  }
}

TEST(SteadyGrowth, TakesAStaircaseForItsSlopeUntilAStepIsOverdue) {
  const auto collected = [](double t) { return std::floor(t / 33) * 33 / 2; };
  EXPECT_NEAR(RateOf(collected, 115), 0.5, 0.06);
  const auto doubling = [](double t) { return std::exp2(std::ceil(std::log2(t / 3))); };
  for (const double seconds : {110, 150, 190, 250, 700}) {
    EXPECT_NEAR(RateOf(doubling, seconds), 2.0 / 3, 0.1) << seconds;
  }
  EXPECT_EQ(RateOf([&](double t) { return doubling(std::min(t, 100.0)); }, 250), 0);
}

TEST(SteadyGrowth, NeverTakesACacheAStepOrASawForALeak) {
  const std::vector<Curve> curves{
      [](double t) { return 2 * std::min(t, 70.0); },
      [](double t) { return 200 * -std::expm1(-t / 30); },
      [](double t) { return 200 * -std::expm1(-t / 200); },
      [](double t) { return 20 * std::log1p(t); },
      [](double t) { return t < 50    ? 10
                            : t < 110 ? 60
                                      : 110; },
      [](double t) { return 3 * std::fmod(t, 45); },
      [](double t) { return 50 + 20 * std::sin(t / 7); },
  };
  for (std::size_t curve = 0; curve < curves.size(); ++curve) {
    for (int seconds = 10; seconds < 900; seconds += 5) {
      EXPECT_EQ(RateOf(curves[curve], seconds), 0) << curve << " after " << seconds;
    }
  }
  EXPECT_EQ(RateOf([](double t) { return std::fmod(t, 200); }, 590), 0);
}

TEST(SteadyGrowth, MostlyTellsSampledLeaksFromSampledCaches) {
  std::mt19937 random(1);
  int leaks = 0;
  int close = 0;
  int caches = 0;
  for (int run = 0; run < 200; ++run) {
    const auto leak = FindSteadyGrowth(Sampled([](double t) { return t / 2; }, 110, random), kRule);
    leaks += leak.has_value();
    close += leak && std::abs(leak->per_second.value - 0.5) < 0.125;
    const auto cache = [](double t) { return 64 * -std::expm1(-t / 30); };
    caches += FindSteadyGrowth(Sampled(cache, 110, random), kRule).has_value();
  }
  EXPECT_GE(leaks, 195);
  EXPECT_GE(close, 185);
  EXPECT_LE(caches, 4);
}

TEST(SteadyGrowth, CallsACacheGrowingUntilItIsFull) {
  const auto cache = [](double t) { return std::min(t, 70.0); };
  EXPECT_TRUE(IsStillGrowing(Exact(cache, 60), 4));
  EXPECT_FALSE(IsStillGrowing(Exact(cache, 120), 4));
}

}  // namespace
}  // namespace pilotlight
