#include "analysis/diff/paired.h"

#include <gtest/gtest.h>

#include <random>

namespace pilotlight {
namespace {

// Pairs of runs on a machine whose speed swings by a third from run to run.
class Trial {
 public:
  explicit Trial(unsigned seed) : random_(seed) {}

  Diff Compare(const std::vector<double>& base, const std::vector<double>& next) {
    std::vector<DiffRun> base_runs(150);
    std::vector<DiffRun> next_runs(150);
    for (DiffRun& run : base_runs) Fill(run.tally, base);
    for (DiffRun& run : next_runs) Fill(run.tally, next);
    return ComputePairedDiff(base_runs, next_runs, {.false_alarm_rate = 0.01});
  }

 private:
  void Fill(Tally& tally, const std::vector<double>& samples) {
    tally.type = {"cpu", "nanoseconds"};
    const double speed = std::lognormal_distribution(0.0, 0.3)(random_);
    for (const double mean : samples) {
      const double own = std::lognormal_distribution(0.0, 0.05)(random_);
      const int count = mean > 0 ? std::poisson_distribution(mean * speed * own)(random_) : 0;
      const Value value = count > 0 ? Value::Ticks(1000L * count, count) : Value();
      tally.entries.push_back(
          {.name = std::string(1, static_cast<char>('a' + tally.entries.size())), .self = {value}});
      tally.all.value += value;
    }
  }

  std::mt19937 random_;
};

std::string Verdicts(const Diff& diff) {
  std::vector<Diff::Row> rows = diff.rows;
  std::ranges::sort(rows, {}, &Diff::Row::name);
  std::string text;
  for (const Diff::Row& row : rows) {
    if (row.verdict != Verdict::kUnclear) {
      text += row.name + (row.verdict == Verdict::kMore ? "+" : "-");
    }
  }
  return text;
}

int CountOf(std::string_view verdicts, const std::vector<double>& base,
            const std::vector<double>& next) {
  int count = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    count += Verdicts(Trial(seed).Compare(base, next)) == verdicts ? 1 : 0;
  }
  return count;
}

TEST(PairedDiff, FindsASmallChangeOnANoisyMachine) {
  EXPECT_GE(CountOf("a+", {60, 120, 100, 80, 40}, {66, 120, 100, 80, 40}), 93);
}

TEST(PairedDiff, RarelyCriesWolf) {
  EXPECT_GE(CountOf("", {60, 120, 100, 80, 40, 1, 0.1}, {60, 120, 100, 80, 40, 1, 0.1}), 96);
}

TEST(PairedDiff, BlamesTheFunctionThatIsMostOfTheProgram) {
  EXPECT_GE(CountOf("a+", {340, 60}, {510, 60}), 93);
  EXPECT_EQ(CountOf("b-", {340, 60}, {400, 60}), 0);
}

TEST(PairedDiff, DoesNotScaleAwayWhatAllFunctionsShare) {
  EXPECT_GE(CountOf("a+b+c+d+", {100, 100, 100, 100}, {150, 150, 150, 150}), 98);
}

TEST(PairedDiff, FindsWhatIsNewAndWhatIsGone) {
  EXPECT_GE(CountOf("a+b-", {0, 10, 100, 100, 100}, {10, 0, 100, 100, 100}), 96);
}

}  // namespace
}  // namespace pilotlight
