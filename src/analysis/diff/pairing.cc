#include "analysis/diff/pairing.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "analysis/statistics/intervals.h"

namespace pilotlight {
namespace {

// "libfoo.so" of "libfoo.so+0x1a20".
std::string BinaryOfNameless(std::string_view name) {
  return std::string(name.substr(0, name.rfind("+0x")));
}

// Nameless code is known by its address, which means nothing in another build.
std::set<std::string> RebuiltWithoutNames(std::span<const DiffRun> base,
                                          std::span<const DiffRun> next) {
  std::array<std::map<std::string, std::set<std::string>>, 2> builds;
  for (std::size_t side = 0; side < builds.size(); ++side) {
    for (const DiffRun& run : side == 0 ? base : next) {
      for (const Tally::Entry& entry : run.tally.entries) {
        if (entry.nameless_in.empty()) continue;
        builds[side][BinaryOfNameless(entry.name)].insert(entry.nameless_in);
      }
    }
  }
  std::set<std::string> rebuilt;
  for (const auto& [binary, ids] : builds[0]) {
    if (builds[1].contains(binary) && builds[1][binary] != ids) rebuilt.insert(binary);
  }
  return rebuilt;
}

// The runs of one side summed by function. Its blocks are the runs if there are several.
class SideTally {
 public:
  SideTally(std::span<const DiffRun> runs, const std::set<std::string>& rebuilt) : runs_(runs) {
    for (const DiffRun& run : runs)
      sums_.type.scale = std::max(sums_.type.scale, run.tally.type.scale);
    sums_.blocks_are_times = runs.size() == 1 && runs.front().tally.blocks_are_times;
    for (std::size_t run = 0; run < runs.size(); ++run) {
      Add(sums_.all, runs[run].tally.all, run);
      for (const Tally::Entry& entry : runs[run].tally.entries) {
        if (entry.self.value.sum == 0) continue;
        const bool merged =
            !entry.nameless_in.empty() && rebuilt.contains(BinaryOfNameless(entry.name));
        Add(functions_[merged ? BinaryOfNameless(entry.name) + " [no symbols]"
                              : StableName(entry.name)],
            entry.self, run);
      }
    }
  }

  Observed Total(bool per_second) const {
    std::vector<double> parts = sums_.all.by_block;
    Noise scatter;
    if (sums_.blocks_are_times && parts.size() > 2) {
      // The first and last blocks are covered only in part.
      scatter = ScatterOverTime(std::span(parts).subspan(1, parts.size() - 2));
    } else if (runs_.size() > 1) {
      scatter = ScatterOfRuns(std::move(parts), per_second);
    }
    Observed total = Observe(sums_.all.value, scatter, sums_.all.value.variance);
    if (runs_.size() > 1) total.by_run = ByRun(sums_.all);
    return total;
  }

  template <class Visit>
  void ForEachFunction(bool per_second, Visit visit) const {
    for (const auto& [name, amount] : functions_) {
      const double sampling = ResidualVariance(amount.value, sums_.all.value);
      Observed seen = Observe(amount.value, sums_.ShareScatter(amount, /*min_blocks=*/2), sampling);
      if (runs_.size() > 1) {
        const Noise scatter = ScatterOfRuns(amount.by_block, per_second);
        seen.own_excess = Observe(amount.value, scatter, amount.value.variance).excess;
        seen.by_run = ByRun(amount);
      }
      visit(name, seen);
    }
  }

 private:
  void Add(Tally::Amount& sum, const Tally::Amount& part, std::size_t run) const {
    const Int128 rescale = PowerOfTen(sums_.type.scale - runs_[run].tally.type.scale);
    Value value = part.value.Times(rescale);
    // What was measured in full still happens more often in one run than in the next.
    if (value.has_counts()) {
      value.variance = std::max(value.variance, Value::Ticks(value.sum, value.count).variance);
    }
    sum.value += value;
    if (runs_.size() > 1) {
      sum.by_block.resize(runs_.size());
      sum.by_block[run] += static_cast<double>(value.sum);
    } else if (!runs_.front().complete) {
      sum.by_block.resize(part.by_block.size());
      std::ranges::transform(sum.by_block, part.by_block, sum.by_block.begin(), std::plus());
    }
  }

  std::vector<double> ByRun(const Tally::Amount& amount) const {
    std::vector<double> amounts = amount.by_block;
    for (double& each : amounts) each *= InUnit(1, sums_.type);
    return amounts;
  }

  Noise ScatterOfRuns(std::vector<double> amounts, bool per_second) const {
    if (per_second) EvenOutLengths(amounts);
    return ScatterBetween(amounts);
  }

  void EvenOutLengths(std::vector<double>& totals) const {
    double mean_seconds = 0;
    for (const DiffRun& run : runs_) mean_seconds += run.seconds() / runs_.size();
    for (std::size_t run = 0; run < totals.size(); ++run) {
      totals[run] *= mean_seconds / runs_[run].seconds();
    }
  }

  Observed Observe(const Value& value, Noise scatter, double sampling_variance) const {
    const double to_mean = InUnit(1, sums_.type) / static_cast<double>(runs_.size());
    if (value.has_counts()) scatter.variance = std::max(scatter.variance - sampling_variance, 0.0);
    return {.amount = static_cast<double>(value.sum) * to_mean,
            .weight = sums_.all.value.has_counts() ? WeightOf(value) * to_mean : 0,
            .excess = scatter.Times(to_mean)};
  }

  std::span<const DiffRun> runs_;
  Tally sums_;  // Without entries.
  std::map<std::string, Tally::Amount> functions_;
};

// A function that one side lacks would have been sampled there as the side's other functions were.
void InferWeight(Observed& absent, const Observed& present, double weight_ratio) {
  if (absent.amount == 0 && present.weight > 0) absent.weight = present.weight * weight_ratio;
}

// A lone run is as noisy as each of the other side's runs.
void BorrowExcess(Observed& lone, const Observed& repeated, std::size_t runs) {
  if (!(repeated.amount > 0)) return;
  const Noise each = repeated.excess.Times(std::sqrt(runs) * lone.amount / repeated.amount);
  if (each.variance > lone.excess.variance) lone.excess = each;
}

}  // namespace

Pairing PairUp(std::span<const DiffRun> base, std::span<const DiffRun> next, bool per_second) {
  const std::set<std::string> rebuilt = RebuiltWithoutNames(base, next);
  const SideTally base_tally(base, rebuilt);
  const SideTally next_tally(next, rebuilt);
  Pairing pairing{.total = {"", base_tally.Total(per_second), next_tally.Total(per_second)}};
  std::map<std::string_view, Pair> pairs;
  base_tally.ForEachFunction(
      per_second, [&](std::string_view name, const Observed& seen) { pairs[name].base = seen; });
  next_tally.ForEachFunction(
      per_second, [&](std::string_view name, const Observed& seen) { pairs[name].next = seen; });

  const auto share_noise = [&](Pair& pair) {
    if (base.size() == 1 && next.size() > 1) BorrowExcess(pair.base, pair.next, next.size());
    if (next.size() == 1 && base.size() > 1) BorrowExcess(pair.next, pair.base, base.size());
  };
  Pair& total = pairing.total;
  share_noise(total);
  for (auto& [name, pair] : pairs) {
    pair.name = name;
    if (total.counted()) {
      InferWeight(pair.base, pair.next, total.base.weight / total.next.weight);
      InferWeight(pair.next, pair.base, total.next.weight / total.base.weight);
    }
    share_noise(pair);
    pairing.functions.push_back(std::move(pair));
  }
  for (const std::string& binary : rebuilt) {
    pairing.notes.push_back(fmt::format(
        "{} was rebuilt and lacks symbols, so its nameless code is compared as one", binary));
  }
  return pairing;
}

std::string StableName(std::string_view name) {
  static const RE2 changing(
      R"( \[clone [^\]]*\]|(\.(isra|constprop|part|lto_priv|llvm|__uniq)\.\d+)+(\.cold)?$)"  // GCC,
                                                                                             // LLVM
      R"(|::h[0-9a-f]{16}$)"                                                                 // Rust
      R"(|(\$\$Lambda)(\$\d+)?([/.](0x[0-9a-f]+|\d+))+)");                                   // Java
  std::string stable(name);
  RE2::GlobalReplace(&stable, changing, R"(\4)");
  return stable;
}

}  // namespace pilotlight
