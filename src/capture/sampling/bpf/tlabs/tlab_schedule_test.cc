#include "capture/sampling/bpf/tlabs/tlab_schedule.h"

#include <gtest/gtest.h>

#include <functional>

namespace pilotlight {
namespace {

constexpr TlabSchedule::Rates kAllowed{.hits = 1000, .samples = 50};

struct Totals {
  double hits = 0;
  double estimate = 0;
  double truth = 0;
  double watched = 0;
};

// Of a program whose rate of hits is a function of the time, all per second.
Totals Simulate(const std::function<double(double)>& rate_at, double seconds,
                double seconds_to_detach = 0) {
  constexpr double kStep = 0.001;
  TlabSchedule schedule(1);
  Totals totals;
  double now = 0;
  const auto pass = [&](Duration length) {
    double hits = 0;
    for (double left = ToSeconds(length); left > 0;) {
      const double step = std::min(left, kStep);
      hits += rate_at(now) * step;
      now += step;
      left -= step;
    }
    totals.truth += hits / seconds;
    return hits;
  };
  while (now < seconds) {
    const TlabSchedule::Period period = schedule.Next(kAllowed);
    pass(period.before);
    const double hits = pass(period.window);
    pass(period.length - period.before - period.window);
    const double strays = period.window < period.length ? rate_at(now) * seconds_to_detach : 0;
    schedule.Observe(period, std::llround(hits), std::llround(hits * 4096), std::llround(strays));
    totals.hits += (hits + strays) / seconds;
    totals.estimate += hits / period.duty() / seconds;
    totals.watched += ToSeconds(period.window) / seconds;
  }
  return totals;
}

TEST(TlabSchedule, WatchesAQuietProgramAllTheTime) {
  EXPECT_GE(Simulate([](double) { return 900; }, 60).watched, 0.999);
}

TEST(TlabSchedule, KeepsToTheRateOfHits) {
  for (const double rate : {3e3, 3e4, 5e5}) {
    const Totals totals = Simulate([rate](double) { return rate; }, 300);
    EXPECT_NEAR(totals.hits, kAllowed.hits, 0.1 * kAllowed.hits) << rate;
    EXPECT_NEAR(totals.estimate, totals.truth, 0.001 * totals.truth) << rate;
  }
}

TEST(TlabSchedule, CountsTheHitsWhileItsProbesAreRemoved) {
  for (const double rate : {3e3, 3e4, 2e5}) {
    const Totals totals = Simulate([rate](double) { return rate; }, 900, 0.05);
    EXPECT_NEAR(totals.hits, kAllowed.hits, 0.15 * kAllowed.hits) << rate;
  }
}

TEST(TlabSchedule, RemembersAFloodThatItsWindowsOftenMiss) {
  const auto between_collections = [](double now) { return std::fmod(now, 0.4) < 0.1 ? 4e5 : 0; };
  EXPECT_LT(Simulate(between_collections, 900, 0.05).hits, 2.5 * kAllowed.hits);
}

TEST(TlabSchedule, DoesNotFallInStepWithAJobThatRunsEachSecond) {
  const Totals totals =
      Simulate([](double now) { return now - std::floor(now) < 0.3 ? 2e4 : 100; }, 3000);
  EXPECT_NEAR(totals.estimate, totals.truth, 0.1 * totals.truth);
}

}  // namespace
}  // namespace pilotlight
