#include "capture/waits/wait_estimator.h"

#include <map>
#include <random>

#include "base/testing/support.h"

namespace pilotlight {
namespace {

constexpr Instant kOrigin(1000s);

struct Phase {
  RunState state;
  Duration length;
  std::uint64_t site = 0;
};

// A thread that goes through its phases, as the kernel would show it. Time only goes forward.
class ScriptedThread {
 public:
  ScriptedThread(int tid, Instant born, std::vector<Phase> phases)
      : phases_(std::move(phases)), phase_start_(born) {
    look_.sample.tid = tid;
    look_.born = look_.stopped = born.time_since_epoch().count();
  }

  // Nothing before its birth or after its end.
  std::optional<ThreadLook> At(Instant now) {
    if (now < InstantFromNanos(look_.born)) return std::nullopt;
    for (; next_ < phases_.size() && now >= phase_start_ + phases_[next_].length; ++next_) {
      Account(look_, phases_[next_], phases_[next_].length);
      phase_start_ += phases_[next_].length;
      if (phases_[next_].state != kThreadRunning || next_ + 1 == phases_.size()) continue;
      ++look_.sample.switches;
      look_.waits += phases_[next_ + 1].state == kThreadBlocked ? 1 : 0;
      look_.stopped = phase_start_.time_since_epoch().count();
    }
    if (next_ == phases_.size()) return std::nullopt;
    ThreadLook look = look_;
    Account(look, phases_[next_], now - phase_start_);
    look.sample.time = now.time_since_epoch().count();
    look.sample.state = phases_[next_].state;
    look.sample.site = phases_[next_].site;
    return look;
  }

  int tid() const { return static_cast<int>(look_.sample.tid); }
  bool is_watched = false;

 private:
  static void Account(ThreadLook& look, const Phase& phase, Duration time) {
    if (phase.state == kThreadRunning) look.ran += time.count();
    if (phase.state == kThreadRunnable) look.queued += time.count();
  }

  std::vector<Phase> phases_;
  std::size_t next_ = 0;
  Instant phase_start_;
  ThreadLook look_{};
};

// With looks about every `gap`, ticks every 5 ms if any, and batches of 5 s.
std::vector<WaitEstimate> Estimate(std::vector<ScriptedThread> threads, Duration length,
                                   Duration gap, bool has_ticks, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto around = [&](Duration mean) { return mean * (60 + random() % 81) / 100; };
  WaitEstimator estimator;
  std::vector<WaitEstimate> all;
  Instant tick = kOrigin;
  Instant batch_end = kOrigin + 5s;
  for (Instant now = kOrigin; now < kOrigin + length + 2 * gap; now += around(gap)) {
    for (; has_ticks && tick < now; tick += around(5ms)) {
      for (ScriptedThread& thread : threads) {
        if (const auto look = thread.is_watched ? thread.At(tick) : std::nullopt) {
          estimator.AddState(look->sample);
        }
      }
    }
    estimator.BeginLook(now);
    for (ScriptedThread& thread : threads) {
      const auto look = thread.At(now);
      thread.is_watched = look && estimator.AddLook(*look);
      if (!look) estimator.EndThread(thread.tid());
    }
    if (now < batch_end) continue;
    batch_end += 5s;
    std::ranges::copy(estimator.Take(now, /*is_last=*/false), std::back_inserter(all));
  }
  std::ranges::copy(estimator.Take(kOrigin + length, /*is_last=*/true), std::back_inserter(all));
  return all;
}

Value SumAt(const std::vector<WaitEstimate>& estimates, std::uint64_t site, bool runnable = false) {
  Value sum;
  for (const WaitEstimate& estimate : estimates) {
    if (estimate.site == site && estimate.is_runnable == runnable) sum += estimate.value;
  }
  return sum;
}

double Seconds(const Value& value) { return static_cast<double>(value.sum) / 1e9; }

TEST(WaitEstimator, SharesShortWaitsAmongSitesWithAnHonestError) {
  constexpr int kRuns = 40;
  double squares = 0;
  for (int seed = 0; seed < kRuns; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<Phase> phases;
    std::map<std::uint64_t, double> truth;
    for (Duration time{}; time < 20s;) {
      const std::uint64_t site = 1 + random() % 2;
      const Duration wait = 1us * (1 + random() % (site == 1 ? 6000 : 2000));
      phases.insert(
          phases.end(),
          {{kThreadRunning, 200us}, {kThreadBlocked, wait, site}, {kThreadRunnable, 100us, site}});
      truth[site] += ToSeconds(wait);
      truth[0] += 100e-6;
      time += wait + 300us;
    }
    phases.push_back({kThreadRunning, 1h});
    const auto all = Estimate({{1, kOrigin, phases}}, 20s, 150ms, /*has_ticks=*/true, seed);
    EXPECT_NEAR(Seconds(SumAt(all, 1) + SumAt(all, 2)), truth[1] + truth[2], 0.01);
    EXPECT_NEAR(Seconds(SumAt(all, 1, true) + SumAt(all, 2, true)), truth[0], 0.01);
    const Value rarer = SumAt(all, 2);
    squares += std::pow((Seconds(rarer) - truth[2]) * 1e9, 2) / rarer.variance;
  }
  EXPECT_LT(squares / kRuns, 1.6);
  EXPECT_GT(squares / kRuns, 0.4);
}

TEST(WaitEstimator, MeasuresAStallAmongShortWaitsFromItsOwnStart) {
  for (int seed = 0; seed < 50; ++seed) {
    std::vector<Phase> phases;
    const auto add_short_waits = [&phases](int count) {
      while (count-- > 0)
        phases.insert(phases.end(), {{kThreadRunning, 1ms}, {kThreadBlocked, 1ms, 1}});
    };
    add_short_waits(1700 + 13 * seed);
    phases.insert(phases.end(), {{kThreadRunning, 1ms}, {kThreadBlocked, 1200ms, 2}});
    add_short_waits(4000);
    const bool has_ticks = seed % 2 == 0;
    Instant reached = kOrigin + 2ms * (1700 + 13 * seed) + 1ms;
    const Instant began = reached;
    for (const WaitEstimate& part : Estimate({{1, kOrigin, phases}}, 10s, 180ms, has_ticks, seed)) {
      if (part.site != 2) continue;
      EXPECT_EQ(part.start, std::exchange(reached, part.end));
      EXPECT_EQ(part.since, began);
      EXPECT_TRUE(part.switches);
    }
    EXPECT_NEAR(ToSeconds(reached - began), 1.2, has_ticks ? 0.005 : 0.13);
  }
}

TEST(WaitEstimator, MakesUpForThreadsThatLiveBetweenTwoLooks) {
  std::mt19937_64 random(1);
  std::vector<ScriptedThread> threads;
  double truth = 0;
  for (int tid = 1; tid <= 3000; ++tid) {
    const Duration wait = 1ms * (1 + random() % 90);
    const std::vector<Phase> phases{{kThreadRunning, 5ms}, {kThreadBlocked, wait, 1}};
    threads.emplace_back(tid, kOrigin + 1s + 1us * (random() % 18'000'000), phases);
    truth += ToSeconds(wait);
  }
  const auto all = Estimate(std::move(threads), 20s, 150ms, /*has_ticks=*/false, 1);
  EXPECT_NEAR(Seconds(SumAt(all, 1)) / truth, 1, 0.1);
}

}  // namespace
}  // namespace pilotlight
