#include "analysis/diff/paired.h"

#include <algorithm>
#include <cmath>

#include "analysis/diff/contrast.h"
#include "profile/notes.h"

namespace pilotlight {
namespace {

void Accumulate(Pair& sum, const Pair& part, double sign) {
  for (const auto side : {&Pair::base, &Pair::next}) {
    Observed& to = sum.*side;
    const Observed& from = part.*side;
    to.amount += sign * from.amount;
    for (std::size_t run = 0; run < from.by_run.size(); ++run) {
      to.by_run[run] += sign * from.by_run[run];
    }
  }
}

double SizeOf(const Pair& pair) { return pair.base.amount + pair.next.amount; }
double RatioOf(const Pair& pair) { return pair.next.amount / pair.base.amount; }
double SamplingOf(const Pair& pair) {
  return pair.base.weight / pair.base.amount + pair.next.weight / pair.next.amount;
}

// What each pair of runs adds to the logarithm of the ratio, less their mean. Unlike each pair's
// own logarithm, this is finite where a run has no sample.
void AddInfluence(const Pair& pair, double sign, std::span<double> influence) {
  const auto runs = static_cast<double>(influence.size());
  for (const auto& [side, way] : {std::pair(&pair.next, sign), std::pair(&pair.base, -sign)}) {
    for (std::size_t run = 0; run < side->by_run.size() && side->amount > 0; ++run) {
      influence[run] += way * side->by_run[run] / (side->amount * runs);
    }
  }
}

class PairedComparer {
 public:
  PairedComparer(std::span<const DiffRun> base, std::span<const DiffRun> next,
                 const DiffOptions& options)
      : options_(options),
        runs_(base.size()),
        pairing_(PairUp(base, next, /*per_second=*/false)),
        steady_(pairing_.total),
        changed_(pairing_.functions.size()),
        diff_{.type = next.front().tally.type,
              .by = options.by,
              .base = Summarise(base),
              .next = Summarise(next),
              .paired = true,
              .notes = pairing_.notes} {
    std::ranges::sort(pairing_.functions, std::greater(), SizeOf);
  }

  Diff Compare() && {
    SetChangedAside();
    // The order was random, so the machine cannot have moved the rest in one direction.
    if (Unscaled(steady_).Judge(options_.false_alarm_rate / 2) == Verdict::kUnclear) {
      diff_.scale = Scale::kTypical;
      diff_.factor = RatioOf(steady_);
    }
    diff_.overall = Unscaled(pairing_.total).Change();
    for (std::size_t index = 0; index < changed_.size(); ++index) AddRow(index);
    return std::move(diff_);
  }

 private:
  // The scatter between pairs, as far as it exceeds what the function's own sampling explains.
  Noise Further(const Pair& function, const Pair* reference) const {
    std::vector<double> influence(runs_);
    AddInfluence(function, 1, influence);
    if (reference != nullptr) AddInfluence(*reference, -1, influence);
    Noise noise = ScatterBetween(influence);
    const bool on_both_sides = function.base.amount > 0 && function.next.amount > 0;
    noise.variance = std::max(noise.variance - (on_both_sides ? SamplingOf(function) : 0),
                              reference != nullptr ? SamplingOf(*reference) : 0);
    return noise;
  }

  Contrast Unscaled(const Pair& function) const {
    return {function, 1, Further(function, nullptr)};
  }

  // Against the functions that did not change, if they are enough to go by.
  std::optional<Contrast> Scaled(std::size_t index) const {
    constexpr double kSmallestReference = 0.1;
    const Pair& function = pairing_.functions[index];
    Pair reference = steady_;
    if (!changed_[index]) Accumulate(reference, function, -1);
    if (std::min(reference.base.amount / pairing_.total.base.amount,
                 reference.next.amount / pairing_.total.next.amount) < kSmallestReference) {
      return std::nullopt;
    }
    return Contrast(function, RatioOf(reference), Further(function, &reference));
  }

  // Whether the other steady functions are mostly one, which may itself be what changed.
  bool HasOneWitness(std::size_t index) const {
    const double rest = SizeOf(steady_) - (changed_[index] ? 0 : SizeOf(pairing_.functions[index]));
    for (std::size_t other = 0; other < changed_.size(); ++other) {
      if (other != index && !changed_[other]) return SizeOf(pairing_.functions[other]) > rest * 0.7;
    }
    return true;
  }

  // Half the rate of false alarms is spread evenly, and half by size.
  double AlphaOf(const Pair& function) const {
    const double even = 1 / static_cast<double>(changed_.size());
    return options_.false_alarm_rate * (even + SizeOf(function) / SizeOf(pairing_.total)) / 2;
  }

  Verdict Judge(std::size_t index, const Contrast& scaled) const {
    const Pair& function = pairing_.functions[index];
    const Verdict verdict = scaled.Judge(AlphaOf(function));
    if (verdict == Verdict::kUnclear || !HasOneWitness(index)) return verdict;
    return verdict == Unscaled(function).Judge(AlphaOf(function)) ? verdict : Verdict::kUnclear;
  }

  // One function's growth makes all others look smaller, so the largest change goes first.
  void SetChangedAside() {
    constexpr std::size_t kLargest = 50;
    for (;;) {
      std::optional<std::size_t> worst;
      double worst_change = 0;
      for (std::size_t index = 0; index < std::min(changed_.size(), kLargest); ++index) {
        const std::optional<Contrast> scaled = changed_[index] ? std::nullopt : Scaled(index);
        if (!scaled || Judge(index, *scaled) == Verdict::kUnclear) continue;
        const Pair& function = pairing_.functions[index];
        const double change = std::abs(std::log(RatioOf(function) / RatioOf(steady_)));
        if (change > worst_change) std::tie(worst, worst_change) = std::pair(index, change);
      }
      if (!worst) return;
      changed_[*worst] = true;
      Accumulate(steady_, pairing_.functions[*worst], -1);
    }
  }

  void AddRow(std::size_t index) {
    const Pair& function = pairing_.functions[index];
    const auto scaled = diff_.scale == Scale::kTypical ? Scaled(index) : std::nullopt;
    const Contrast contrast = scaled ? *scaled : Unscaled(function);
    Diff::Row row{.name = function.name,
                  .base = function.base.amount,
                  .next = function.next.amount,
                  .change = contrast.Change(),
                  .detectable = contrast.Detectable(AlphaOf(function)),
                  .verdict = scaled ? Judge(index, *scaled) : contrast.Judge(AlphaOf(function))};
    if (scaled && HasOneWitness(index)) {
      row.detectable = std::max(row.detectable, Unscaled(function).Detectable(AlphaOf(function)));
    }
    const double share = row.base / diff_.base.total;
    row.impact = share > 0 ? row.change.value * share : row.next / diff_.factor / diff_.base.total;
    const double hidden = row.verdict == Verdict::kUnclear ? row.detectable * share : 0;
    if (hidden > (diff_.hidden ? diff_.hidden->impact : 0)) {
      diff_.hidden = {row.name, row.detectable, hidden, hidden / 2, /*more_data=*/4};
    }
    diff_.rows.push_back(std::move(row));
  }

  const DiffOptions& options_;
  std::size_t runs_;
  Pairing pairing_;  // Largest first.
  Pair steady_;      // The total, less the functions that are `changed_`.
  std::vector<bool> changed_;
  Diff diff_;
};

}  // namespace

Diff ComputePairedDiff(std::span<const DiffRun> base, std::span<const DiffRun> next,
                       const DiffOptions& options) {
  Diff diff = PairedComparer(base, next, options).Compare();
  AddNotes(diff.notes, next.front().notes);
  return diff;
}

bool IsSettled(const Diff& diff, double share) {
  const auto surely_grew = [&](const Diff::Row* row) {
    return row->base == 0 || row->change.low * row->base > share * diff.base.total;
  };
  return std::ranges::any_of(RowsGrownBy(diff, share), surely_grew) ||
         (diff.overall.has_interval() && (!diff.hidden || diff.hidden->impact <= share));
}

}  // namespace pilotlight
