#include "analysis/diff/regression.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "analysis/diff/contrast.h"
#include "analysis/diff/typical.h"

namespace pilotlight {
namespace {

// Both ways, for all functions of one deploy. Each gets a part by its size.
constexpr double kFalseAlarmRate = 0.015;
constexpr double kMinAlphaShare = 0.01;
constexpr double kMinYardstickSamples = 8;
constexpr std::size_t kMinTypicalTerms = 3;
constexpr std::size_t kMaxCandidates = 40;
constexpr std::size_t kMaxFunctions = 3;

using Path = std::vector<std::string>;
using Use = CallPaths::Use;

double Square(double number) { return number * number; }
bool Has(const Path& path, const std::string& function) {
  return std::ranges::count(path, function) != 0;
}

// Of the paths that have the function, or of the others.
Use Sum(const CallPaths& side, const std::string& function, bool with) {
  Use sum{std::vector<double>(side.blocks)};
  for (const auto& [path, use] : side.paths) {
    if (Has(path, function) == with) sum.Add(use);
  }
  return sum;
}

// What was measured in full counts as so many samples.
constexpr double kExactSamples = 1e4;
double WeightOf(const Use& use) {
  const double amount = use.amount();
  return amount > 0 ? std::max(use.variance / amount, amount / kExactSamples) : 0;
}
double SamplesOf(const Use& use) { return use.amount() > 0 ? use.amount() / WeightOf(use) : 0; }

// With the scatter beyond sampling that its blocks show against those of `reference`.
Observed Observe(const Use& use, const Use& reference) {
  const double amount = use.amount();
  const double ratio = reference.amount() > 0 ? amount / reference.amount() : 0;
  std::vector<double> residuals(use.by_block.size());
  for (std::size_t block = 0; block < residuals.size(); ++block) {
    residuals[block] = use.by_block[block] - ratio * reference.by_block[block];
  }
  Noise scatter = ScatterOverTime(residuals);
  // Sampling alone makes the scatter exceed its own variance half the time.
  const double sampling = use.variance + Square(ratio) * reference.variance;
  scatter.variance =
      std::max(scatter.variance - sampling * (1 + std::sqrt(2 / scatter.degrees)), 0.0);
  return {.amount = amount, .weight = WeightOf(use), .excess = scatter};
}

Pair PairOf(std::string name, Observed base, Observed next, const Pair& total) {
  if (base.amount == 0) base.weight = next.weight * total.base.weight / total.next.weight;
  if (next.amount == 0) next.weight = base.weight * total.next.weight / total.base.weight;
  return {std::move(name), base, next};
}

Pair TotalOf(const Use& base, const Use& next) {
  return {"", {base.amount(), WeightOf(base)}, {next.amount(), WeightOf(next)}};
}

// How the paths without `function` changed: their typical one, or failing that their sum.
struct Yardstick {
  Traffic traffic;
  double drift = 0;  // The variance by which those paths scatter around it.
  bool is_typical = false;
};

std::optional<Yardstick> MeasureRest(const CallPaths& base, const CallPaths& next,
                                     const std::string& function, double drift) {
  const Use base_rest = Sum(base, function, false);
  const Use next_rest = Sum(next, function, false);
  if (std::min(SamplesOf(base_rest), SamplesOf(next_rest)) < kMinYardstickSamples) {
    return std::nullopt;
  }
  std::map<Path, std::pair<Observed, Observed>> both;
  for (const auto& [path, use] : base.paths) {
    if (!Has(path, function)) both[path].first = Observe(use, base_rest);
  }
  for (const auto& [path, use] : next.paths) {
    if (!Has(path, function)) both[path].second = Observe(use, next_rest);
  }
  Pairing pairing{TotalOf(base_rest, next_rest)};
  pairing.functions.reserve(both.size());
  for (const auto& [path, sides] : both) {
    pairing.functions.push_back(
        PairOf(std::to_string(pairing.functions.size()), sides.first, sides.second, pairing.total));
  }
  if (const auto typical = TypicalRatio::Find(pairing, kMinTypicalTerms, Square(drift))) {
    return Yardstick{{typical->ratio().value, typical->ratio().variance}, typical->drift(), true};
  }
  return Yardstick{{next_rest.amount() / base_rest.amount(),
                    1 / SamplesOf(base_rest) + 1 / SamplesOf(next_rest)}};
}

// A cache that fills, or code that is yet to be compiled, costs less as time goes on.
bool IsFading(const Use& use, const Use& reference, double old_ratio) {
  const std::size_t blocks = use.by_block.size();
  for (const std::size_t late : {blocks / 2, blocks / 4}) {
    if (late < 2) continue;
    const auto tail = [late](const Use& each) {
      return std::reduce(each.by_block.end() - late, each.by_block.end());
    };
    const double part = tail(reference) / reference.amount();
    const double expected = part * use.amount();
    const double excess = use.amount() - old_ratio * reference.amount();
    const double error = std::sqrt(part * (1 - part) * Square(use.amount()) *
                                   (1 / SamplesOf(use) + 1 / SamplesOf(reference)));
    if (expected - tail(use) > std::max(2.5 * error, 0.4 * part * excess)) return true;
  }
  return false;
}

// Where samples are few, only a large change can pass, and a large change can pass a stricter test.
// So the many small services and functions add few false alarms.
double AlphaOf(double share, double variance) {
  constexpr double kPreciseError = 0.07;
  const double strictness = std::clamp(std::pow(kPreciseError / std::sqrt(variance), 3), 0.1, 1.0);
  return kFalseAlarmRate * std::clamp(share, kMinAlphaShare, 0.25) * strictness;
}

class Finder {
 public:
  Finder(const CallPaths& base, const CallPaths& next, const RegressionRules& rules)
      : base_(base),
        next_(next),
        rules_(rules),
        total_(TotalOf(Sum(base, "", false), Sum(next, "", false))) {}

  // The function that explains the most growth with the least of the rest.
  std::optional<Regression> Worst() const {
    std::vector<std::pair<double, Regression>> grown;
    for (const std::string& function : Candidates()) {
      if (auto judged = Judge(function)) grown.push_back(*std::move(judged));
    }
    if (grown.empty()) return std::nullopt;
    const auto* best = &*std::ranges::max_element(grown, {}, [](auto& each) { return each.first; });
    // A caller that does little else scores the same, but for chance.
    constexpr double kTie = 0.85;
    const double least = kTie * best->first;
    const Path& path = HeaviestPath(best->second.function).first;
    for (auto name = std::ranges::find(path, best->second.function); name != path.end(); ++name) {
      for (const auto& each : grown) {
        if (each.second.function == *name && each.first >= least) best = &each;
      }
    }
    return best->second;
  }

  double Detectable() const {
    constexpr double kShare = 0.2;
    Pair fifth = total_;
    fifth.base.amount *= kShare;
    fifth.next.amount *= kShare;
    const double rest = (1 / total_.base.count() + 1 / total_.next.count()) / (1 - kShare);
    const Contrast contrast(fifth, total_.next.amount / total_.base.amount,
                            {rest + Square(rules_.drift)});
    return contrast.Detectable(AlphaOf(kShare, contrast.NullVariance()));
  }

 private:
  // The largest of those that grew against something.
  std::vector<std::string> Candidates() const {
    std::map<std::string, std::pair<double, double>> amounts;
    for (const auto& [path, use] : base_.paths) {
      for (const std::string& function : path) amounts[function].first += use.amount();
    }
    for (const auto& [path, use] : next_.paths) {
      if (use.is_runtime) continue;
      for (const std::string& function : path) amounts[function].second += use.amount();
    }
    const double least_ratio =
        std::min({total_.next.amount / total_.base.amount, next_.seconds / base_.seconds,
                  rules_.traffic ? rules_.traffic->ratio : INFINITY});
    std::vector<std::pair<double, std::string>> ranked;
    for (const auto& [function, sides] : amounts) {
      const double excess = sides.second - sides.first * least_ratio;
      if (excess > 0) ranked.emplace_back(Score(sides.second, sides.first * least_ratio), function);
    }
    std::ranges::sort(ranked, std::greater());
    std::vector<std::string> functions(std::min(ranked.size(), kMaxCandidates));
    for (std::size_t at = 0; at < functions.size(); ++at) functions[at] = ranked[at].second;
    return functions;
  }

  // The likelihood ratio of a Poisson count: it grows with the excess, and with the change.
  static double Score(double amount, double expected) {
    expected = std::max(expected, amount / 100);
    return amount * std::log(amount / expected) - (amount - expected);
  }

  const std::pair<const Path, Use>& HeaviestPath(const std::string& function) const {
    return *std::ranges::max_element(next_.paths, {}, [&](const auto& entry) {
      return Has(entry.first, function) ? entry.second.amount() : 0;
    });
  }

  // Work of the base that has no own function and is gone. It may only have lacked its frames.
  double Unowned() const {
    double sum = 0;
    for (const auto& [path, use] : base_.paths) {
      if (!use.is_own && !use.is_runtime && !next_.paths.contains(path) && SamplesOf(use) >= 8) {
        sum += use.amount();
      }
    }
    return sum;
  }

  // What the function is measured against, and whether that is only the time.
  std::optional<std::pair<Yardstick, bool>> ChooseYardstick(const std::string& function) const {
    const std::optional<Yardstick> rest = MeasureRest(base_, next_, function, rules_.drift);
    if (const std::optional<Traffic>& cpu = rules_.traffic) {
      const bool agrees = rest && rest->is_typical &&
                          Square(std::log(rest->traffic.ratio / cpu->ratio)) < 4 * cpu->variance;
      return {{agrees ? *rest : Yardstick{*cpu}, false}};
    }
    if (rest && (rest->is_typical || !rules_.needs_traffic)) return {{*rest, false}};
    if (!rules_.trusts_time) return std::nullopt;
    return {{Yardstick{{next_.seconds / base_.seconds}}, true}};
  }

  std::optional<std::pair<double, Regression>> Judge(const std::string& function) const {
    const auto chosen = ChooseYardstick(function);
    if (!chosen) return std::nullopt;
    const auto& [yardstick, per_second] = *chosen;
    const Use before = Sum(base_, function, true);
    const Use after = Sum(next_, function, true);
    const bool against_time = per_second || rules_.needs_traffic;
    const auto reference = [&](const CallPaths& side) {
      if (!against_time) return Sum(side, function, false);
      return Use{std::vector<double>(side.blocks, side.seconds / side.blocks)};
    };
    const Use base_reference = reference(base_);
    const Use next_reference = reference(next_);
    const Pair pair =
        PairOf(function, Observe(before, base_reference), Observe(after, next_reference), total_);
    const double ratio = yardstick.traffic.ratio;
    const double expected = ratio * pair.base.amount;
    const double excess = pair.next.amount - expected;
    const double old_total = ratio * total_.base.amount;
    const auto& [path, heaviest] = HeaviestPath(function);
    // Libraries and runtimes have moods of their own, and the user can do less about them.
    const double min_change =
        heaviest.is_own ? rules_.min_change : std::max(rules_.min_change, 1.0);
    if (excess < std::max({min_change * expected, rules_.min_impact * old_total,
                           rules_.min_per_second * next_.seconds})) {
      return std::nullopt;
    }
    if (heaviest.is_own && ratio * Unowned() > excess / 2) return std::nullopt;
    // A thread that always waits grows against any fall in traffic. And without a typical path, one
    // that got cheaper makes the others look costlier.
    const double growth_per_second =
        pair.next.amount / next_.seconds / (pair.base.amount / base_.seconds);
    // Nor do small paths tell the traffic, if they are all the rest or outvote most of it.
    const double rest_ratio =
        (total_.next.amount - pair.next.amount) / (total_.base.amount - pair.base.amount);
    const bool is_firm = yardstick.is_typical && pair.next.amount < 0.85 * total_.next.amount &&
                         pair.next.amount > (1 + min_change) * rest_ratio * pair.base.amount;
    const double least_per_second = rules_.needs_traffic ? 1.05
                                    : is_firm            ? 0
                                                         : std::sqrt(pair.next.amount / expected);
    if (base_.seconds >= 1 && growth_per_second < least_per_second) return std::nullopt;

    const double mean = (expected + pair.next.amount) / 2;
    const double share = std::min(mean / total_.next.amount, 1.0);
    // A small function is the more at the mercy of where it landed, and of what was inlined.
    const double drift =
        std::max(yardstick.drift, Square(rules_.drift) * std::clamp(0.2 / share, 1.0, 25.0));
    const Noise scatter = pair.base.excess.Times(ratio / mean) + pair.next.excess.Times(1 / mean);
    const Noise factor{yardstick.traffic.variance + drift};
    // The test is of a difference over a mean, which an unsure factor moves less the larger it is.
    const double leverage = std::max(1 - Square(excess / mean / 2), 0.3);
    const Contrast test(pair, ratio, factor.Times(leverage) + scatter);
    if (test.Judge(AlphaOf(share, test.NullVariance())) != Verdict::kMore ||
        IsFading(after, next_reference, expected / next_reference.amount())) {
      return std::nullopt;
    }
    // Where a few samples say that traffic fell, the change is given as if it had not.
    const double by_time = next_.seconds / base_.seconds;
    const bool is_unsure = !yardstick.is_typical && !against_time && ratio < by_time &&
                           Square(std::log(by_time / ratio)) < 6 * yardstick.traffic.variance;
    const double shown = is_unsure && growth_per_second > 1 + min_change ? by_time : ratio;
    Regression regression{.function = function,
                          .stack = heaviest.heaviest_stack,
                          .change = Contrast(pair, shown, factor + scatter).Change(),
                          .excess = pair.next.amount - shown * pair.base.amount,
                          .base_share = pair.base.amount / total_.base.amount,
                          .next_share = pair.next.amount / total_.next.amount,
                          .per_second = per_second};
    const double margin =
        2 * std::sqrt(after.variance + Square(excess) * yardstick.traffic.variance);
    regression.impact =
        expected > 0 ? regression.change.Times(regression.base_share)
                     : Estimate{excess, excess - margin, excess + margin}.Times(1 / old_total);
    // A caller leaves less to measure it against, and so grows the more by chance.
    const double precision = 1 / (1 / SamplesOf(before) + 1 / SamplesOf(after));
    const double score =
        Score(pair.next.amount, expected) / (1 + precision * yardstick.traffic.variance);
    return {{score, std::move(regression)}};
  }

  const CallPaths& base_;
  const CallPaths& next_;
  const RegressionRules& rules_;
  Pair total_;
};

// A function that is the costliest by itself, and calls nearly all the others too.
bool HasDominantCaller(const CallPaths& side) {
  const auto& [path, use] =
      *std::ranges::max_element(side.paths, {}, [](auto& each) { return each.second.amount(); });
  const double callees = Sum(side, path.back(), true).amount() - use.amount();
  return use.amount() > side.amount() / 2 && callees > (side.amount() - use.amount()) / 4;
}

// Each function by itself, so that it can be measured against those that it calls.
CallPaths WithoutCallers(CallPaths side) {
  for (auto& [path, use] : std::exchange(side.paths, {})) {
    const auto [entry, is_new] = side.paths.try_emplace({path.back()}, use);
    if (!is_new) entry->second.Add(use);
  }
  return side;
}

}  // namespace

std::optional<Traffic> MeasureTraffic(const CallPaths& base, const CallPaths& next) {
  constexpr double kDrift = 0.05;
  const std::optional<Yardstick> all = MeasureRest(base, next, "", kDrift);
  return all ? std::optional(all->traffic) : std::nullopt;
}

Regressions FindGrownFunctions(CallPaths base, CallPaths next, const RegressionRules& rules) {
  DropPeriodicJobs(base, next);
  const double base_total = base.amount();
  const double next_total = next.amount();
  Regressions regressions;
  while (regressions.found.size() < kMaxFunctions && !base.paths.empty() && !next.paths.empty()) {
    const Finder finder(base, next, rules);
    if (regressions.found.empty()) regressions.detectable = finder.Detectable();
    std::optional<Regression> worst = finder.Worst();
    if (!worst && regressions.found.empty() && HasDominantCaller(next)) {
      base = WithoutCallers(std::move(base));
      next = WithoutCallers(std::move(next));
      worst = Finder(base, next, rules).Worst();
    }
    if (!worst) break;
    // Its shares are of what is left.
    const double base_left = base.amount() / base_total;
    worst->impact = worst->impact.Times(base_left);
    worst->base_share *= base_left;
    worst->next_share *= next.amount() / next_total;
    for (CallPaths* side : {&base, &next}) {
      std::erase_if(side->paths,
                    [&](const auto& each) { return Has(each.first, worst->function); });
    }
    regressions.found.push_back(*std::move(worst));
  }
  return regressions;
}

}  // namespace pilotlight
