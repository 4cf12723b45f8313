#include "analysis/diff/regression.h"

#include <gtest/gtest.h>

#include <random>

namespace pilotlight {
namespace {

// A service of five functions with a fifth each, and a fringe, sampled in 50 blocks.
CallPaths Simulate(std::mt19937& random, double samples, double slower) {
  constexpr std::size_t kBlocks = 50;
  CallPaths side{.blocks = kBlocks, .seconds = 100};
  std::normal_distribution<double> drift(1, 0.02);
  for (int function = 0; function < 25; ++function) {
    const double share = function < 5 ? 0.19 : 0.0025;
    std::poisson_distribution<int> count(samples / kBlocks * share * drift(random) *
                                         (function == 0 ? slower : 1));
    CallPaths::Use use;
    use.by_block.resize(kBlocks);
    for (double& block : use.by_block) use.variance += block = count(random);
    if (use.variance > 0) side.paths[{"main", "f" + std::to_string(function)}] = std::move(use);
  }
  return side;
}

// Of so many deploys, those with a finding, and those whose first names the slower function.
std::pair<int, int> Deploy(int times, double samples, double slower) {
  std::mt19937 random(1);
  std::pair<int, int> found;
  for (int deploy = 0; deploy < times; ++deploy) {
    CallPaths base = Simulate(random, samples, 1);
    const Regressions regressions =
        FindGrownFunctions(std::move(base), Simulate(random, samples, slower),
                           {.min_change = 0.15, .min_impact = 0.02, .drift = 0.03});
    found.first += regressions.found.empty() ? 0 : 1;
    found.second += !regressions.found.empty() && regressions.found[0].function == "f0" ? 1 : 0;
  }
  return found;
}

TEST(Regression, IsRarelyFoundInTheSameCode) {
  for (const double samples : {500, 4000}) EXPECT_LE(Deploy(300, samples, 1).first, 3) << samples;
}

TEST(Regression, IsFoundInAFifthThatGrewByThreeTenths) {
  EXPECT_GE(Deploy(100, 4000, 1.3).second, 85);
  EXPECT_GE(Deploy(100, 8000, 1.3).second, 95);
}

}  // namespace
}  // namespace pilotlight
