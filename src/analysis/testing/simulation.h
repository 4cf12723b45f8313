#pragma once

// Seeded experiments with a known truth. The unit tests run a few hundred trials of each, and the
// benchmark thousands.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "analysis/diff/diff.h"
#include "analysis/top.h"
#include "profile/testing/folded.h"

namespace pilotlight::simulation {

using Random = std::mt19937_64;

enum class Samples {
  kEqual,     // Clock ticks, each independent of the last.
  kWeighted,  // Events of very different sizes, kept with a probability that grows with the size.
  kBursty,    // Clock ticks that stay in one function for 20 on average.
};

inline constexpr double kTrueShare = 0.3;

// A profile in 40 time blocks, in which "hot" truly has kTrueShare.
inline Profile MakeProfile(Samples kind, Random& random) {
  constexpr int kBlocks = 40;
  constexpr double kMeanInterval = 4096;
  const int per_block = kind == Samples::kEqual ? 50 : 200;
  Profile profile{.type = *KnownType("cpu"), .range = {Time(), Time(kBlocks * 1s)}, .step = 1s};
  const std::array stacks{AddFoldedStack(profile.dictionary, "main;cold"),
                          AddFoldedStack(profile.dictionary, "main;hot")};
  std::uniform_real_distribution<double> uniform;
  bool hot = uniform(random) < kTrueShare;
  for (int block = 0; block < kBlocks; ++block) {
    std::array<Value, 2> values;
    for (int event = 0; event < per_block; ++event) {
      if (kind == Samples::kWeighted) {
        // The same events happen each time, so only the sampling is left to chance.
        hot = event % 100 < 10;
        const double size = hot ? (event % 2 == 0 ? 7400 : 1600) : (event % 3 == 0 ? 3300 : 100);
        const double kept = 1 - std::exp(-size / kMeanInterval);
        if (uniform(random) < kept) values[hot] += Value::Sampled(std::llround(size / kept), kept);
        continue;
      }
      if (kind == Samples::kEqual || uniform(random) < 1.0 / 20) hot = uniform(random) < kTrueShare;
      values[hot] += Value::Sampled(1000);
    }
    for (const int which : {0, 1})
      profile.rows.push_back({stacks[which], {}, Time(block * 1s), values[which]});
  }
  return profile;
}

// How often top's interval holds the truth.
inline double Coverage(Samples kind, int trials) {
  Random random(1);
  int covered = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const Top top = ComputeTop(MakeProfile(kind, random));
    covered += std::ranges::find(top.rows, "hot", &Top::Row::name)->self_share.Contains(kTrueShare);
  }
  return static_cast<double>(covered) / trials;
}

// Two sides of a program whose first function has `first_share`, with the rest by Zipf's law.
struct Comparison {
  int functions = 200;
  double samples = 60'000;  // In each run of the base.
  double first_share = 0.15;
  double slowdown = 1;  // Of the first function, on the new side.
  double traffic = 1;   // On the new side.
  int runs = 1;
  double drift = 0;  // By how much each function differs in each run, as a standard deviation.
};

inline std::vector<DiffRun> MakeRuns(const Comparison& setup, bool is_new, Random& random) {
  double harmonic = 0;
  for (int rank = 2; rank <= setup.functions; ++rank) harmonic += 1.0 / rank;
  std::normal_distribution<double> normal;
  std::vector<DiffRun> runs(setup.runs);
  for (DiffRun& run : runs) {
    run.tally.type = *KnownType("cpu");
    for (int rank = 1; rank <= setup.functions; ++rank) {
      const double share =
          rank == 1 ? setup.first_share : (1 - setup.first_share) / rank / harmonic;
      const double change = is_new ? setup.traffic * (rank == 1 ? setup.slowdown : 1) : 1;
      const double mean = setup.samples * share * change * std::exp(setup.drift * normal(random));
      const auto count = std::poisson_distribution<std::int64_t>(mean)(random);
      const Value value = Value::Ticks(count * 1'000'000, count);
      run.tally.entries.push_back({.name = "f" + std::to_string(rank), .self = {value}});
      run.tally.all.value += value;
    }
  }
  return runs;
}

struct Outcome {
  double found = 0;        // The share of trials in which the slower function is `more`.
  double false_alarm = 0;  // The share with a verdict on any function that did not change.
};

inline Outcome Compare(const Comparison& setup, int trials) {
  Random random(1);
  Outcome outcome;
  for (int trial = 0; trial < trials; ++trial) {
    const std::vector<DiffRun> base = MakeRuns(setup, /*is_new=*/false, random);
    const Diff diff = ComputeDiff(base, MakeRuns(setup, /*is_new=*/true, random));
    bool alarm = false;
    for (const Diff::Row& row : diff.rows) {
      if (row.name == "f1" && setup.slowdown != 1) {
        outcome.found += row.verdict == Verdict::kMore ? 1.0 / trials : 0;
      } else {
        alarm |= row.verdict != Verdict::kUnclear;
      }
    }
    outcome.false_alarm += alarm ? 1.0 / trials : 0;
  }
  return outcome;
}

}  // namespace pilotlight::simulation
