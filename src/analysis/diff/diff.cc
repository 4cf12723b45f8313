#include "analysis/diff/diff.h"

#include <algorithm>
#include <cmath>

#include "analysis/diff/contrast.h"
#include "analysis/diff/typical.h"
#include "analysis/json_fields.h"
#include "analysis/notes.h"
#include "analysis/units.h"

namespace pilotlight {
namespace {

// How far one run differs from the next for no reason that a single run can show, as relative
// standard deviations. docs/statistics.md has the measurements.
constexpr double kFunctionDrift = 0.005;      // One function against the others.
constexpr double kTimedFunctionDrift = 0.03;  // The same, where we know it ran on a real machine.
constexpr double kMachineDrift = 0.04;        // All functions together.

// A function with fewer samples than this on both sides together can hardly get a verdict.
constexpr double kFewestTestable = 8;

Diff::Side Summarise(std::span<const DiffRun> runs) {
  Diff::Side side{.runs = runs.size()};
  Value all;
  for (const DiffRun& run : runs) {
    all += run.tally.all.value;
    side.total += InUnit(run.tally.all.value.sum, run.tally.type) / runs.size();
    side.seconds += ToSeconds(run.tally.range.length()) / runs.size();
  }
  side.samples = SamplesOf(all);
  return side;
}

Noise AtLeast(const Noise& noise, double variance) {
  return noise.variance >= variance ? noise : Noise{variance};
}

// A few runs tell little about one function's noise, and by chance some function looks calm. The
// large functions together tell how much is usual.
double UsualExcess(const Pairing& pairing) {
  constexpr std::size_t kLargest = 7;
  const auto size = [](const Pair& function) {
    return function.base.amount + function.next.amount;
  };
  std::vector<Pair> largest(std::min(pairing.functions.size(), kLargest));
  std::ranges::partial_sort_copy(pairing.functions, largest, std::greater(), size, size);
  std::vector<double> excesses;
  for (const auto& [name, base, next] : largest) {
    if (base.amount <= 0 || next.amount <= 0) continue;
    excesses.push_back(
        (base.excess.Times(1 / base.amount) + next.excess.Times(1 / next.amount)).variance);
  }
  if (excesses.empty()) return 0;
  // Estimates of a variance are skewed: their mean lies near the upper third.
  std::ranges::sort(excesses);
  return excesses[(excesses.size() - 1) * 2 / 3];
}

class Comparer {
 public:
  Comparer(std::span<const DiffRun> base, std::span<const DiffRun> next, const DiffOptions& options)
      : options_(options),
        diff_{.type = next.front().tally.type,
              .by = options.by,
              .scale = options.scale,
              .base = Summarise(base),
              .next = Summarise(next)} {
    const auto has_length = [](const DiffRun& run) { return run.tally.range.length() > 1ms; };
    if (diff_.scale == Scale::kSecond &&
        (diff_.type.aggregation == Aggregation::kGauge || !std::ranges::all_of(base, has_length) ||
         !std::ranges::all_of(next, has_length))) {
      FallBack("these values are not over a known length of time");
    }
    pairing_ = PairUp(base, next, diff_.scale);
    diff_.notes.insert(diff_.notes.end(), pairing_.notes.begin(), pairing_.notes.end());

    const bool timed =
        std::ranges::any_of(base, &DiffRun::timed) || std::ranges::any_of(next, &DiffRun::timed);
    const double per_run = 1.0 / base.size() + 1.0 / next.size();
    function_drift_ = std::pow(timed ? kTimedFunctionDrift : kFunctionDrift, 2) * per_run;
    if (base.size() + next.size() > 2)
      function_drift_ = std::max(function_drift_, UsualExcess(pairing_));
    machine_drift_ = timed ? std::pow(kMachineDrift, 2) * per_run : 0;
  }

  Diff Compare() && {
    ChooseFactor();
    const Pair& total = pairing_.total;
    diff_.overall = Contrast(total, 1, TotalNoise()).Change();
    const auto testable = std::ranges::count_if(pairing_.functions, [](const Pair& function) {
      return !function.counted() ||
             function.base.count() + function.next.count() >= kFewestTestable;
    });
    for (std::size_t at = 0; at < pairing_.functions.size(); ++at) {
      // Half the rate of false alarms is spread evenly, and half by size: a large function matters
      // more, and its size says nothing about whether it changed.
      const Pair& function = pairing_.functions[at];
      const double size = std::abs(function.base.amount + function.next.amount) /
                          std::abs(total.base.amount + total.next.amount);
      const double even = 1 / std::max<double>(testable, 1);
      AddRow(at, options_.false_alarm_rate * (even + std::min(size, 1.0)) / 2);
    }
    std::ranges::sort(diff_.rows, {}, [](const Diff::Row& row) {
      return std::pair(-std::max(row.base, row.next), std::string_view(row.name));
    });
    if (!diff_.overall.has_interval()) {
      diff_.notes.emplace_back(
          "the data does not say how many samples it holds, so change cannot be told from noise; "
          "give several profiles a side");
    }
    return std::move(diff_);
  }

 private:
  void FallBack(std::string_view reason) {
    diff_.notes.push_back(
        fmt::format("{}, so the scale is 'none', not '{}': amounts are compared "
                    "as measured",
                    reason, ScaleName(diff_.scale)));
    diff_.scale = Scale::kNone;
  }

  void ChooseFactor() {
    typical_ = TypicalRatio::Find(pairing_, options_.fewest_functions, function_drift_);
    if (typical_) function_drift_ = typical_->drift();
    if (diff_.scale == Scale::kTypical && !typical_) {
      FallBack("there are too few functions with enough samples to tell what is typical");
    }
    if (diff_.scale == Scale::kTypical) diff_.factor = typical_->ratio().value;
    if (diff_.scale == Scale::kShare) diff_.factor = diff_.next.total / diff_.base.total;
    if (diff_.scale == Scale::kSecond) diff_.factor = diff_.next.seconds / diff_.base.seconds;
  }

  Noise TotalNoise() const {
    const Pair& total = pairing_.total;
    return AtLeast(total.base.excess.Times(1 / total.base.amount) +
                       total.next.excess.Times(1 / total.next.amount),
                   machine_drift_);
  }

  // The relative variance of a function's share that its samples do not explain.
  Noise ShareNoise(const Pair& function, bool against_rest) const {
    const Pair& total = pairing_.total;
    const double base_share = function.base.amount / total.base.amount;
    const double next_share = function.next.amount / total.next.amount;
    const double share = (base_share + next_share) / 2;
    const Noise seen = function.base.excess.Times(1 / (total.base.amount * share)) +
                       function.next.excess.Times(1 / (total.next.amount * share));
    // A share hides part of a function's swings, since the total swings with it.
    const Noise noise = against_rest && share < 1 ? seen.Times(1 / (1 - share)) : seen;
    // Without counts, drift alone must not pass for a measure of the noise.
    if (!function.counted() && noise.variance > 0) return noise + Noise{function_drift_};
    return AtLeast(noise, function_drift_);
  }

  Ratio RestRatio(const Pair& function) const {
    const Pair& total = pairing_.total;
    const double base = total.base.amount - function.base.amount;
    const double next = total.next.amount - function.next.amount;
    return {next / base, total.base.weight / base + total.next.weight / next};
  }

  Contrast ContrastOf(std::size_t at) const {
    const Pair& function = pairing_.functions[at];
    if (diff_.scale == Scale::kSecond || diff_.scale == Scale::kNone) {
      return {function, diff_.factor, ShareNoise(function, /*against_rest=*/false) + TotalNoise()};
    }
    const Ratio ratio = diff_.scale == Scale::kTypical ? typical_->For(at) : RestRatio(function);
    return {function, ratio.value,
            ShareNoise(function, /*against_rest=*/true) + Noise{ratio.variance}};
  }

  void AddRow(std::size_t at, double alpha) {
    const Pair& function = pairing_.functions[at];
    const Contrast contrast = ContrastOf(at);
    Diff::Row row{.name = function.name,
                  .base = function.base.amount,
                  .next = function.next.amount,
                  .change = contrast.Change(),
                  .detectable = contrast.Detectable(alpha),
                  .verdict = contrast.Judge(alpha)};
    const double share = row.base / diff_.base.total;
    if (diff_.scale == Scale::kShare) ToChangesOfShare(row, share);
    row.impact =
        row.base > 0 ? row.change.value * share : row.next / diff_.factor / diff_.base.total;
    if (row.verdict == Verdict::kUnclear) NoteHidden(row, share, contrast);
    diff_.rows.push_back(std::move(row));
  }

  // A share is tested as growth against the rest, which is the same claim.
  void ToChangesOfShare(Diff::Row& row, double share) const {
    for (double* change : {&row.change.low, &row.change.high, &row.detectable}) {
      *change = (1 + *change) / (1 + share * *change) - 1;
    }
    if (row.base > 0) row.change.value = row.next / (diff_.factor * row.base) - 1;
  }

  // The noise that stays however long each run is.
  double LastingDrift() const {
    const bool cancels_machine = diff_.scale == Scale::kTypical || diff_.scale == Scale::kShare;
    return function_drift_ + (cancels_machine ? 0 : machine_drift_);
  }

  void NoteHidden(const Diff::Row& row, double share, const Contrast& contrast) {
    const double impact = row.detectable * share;
    if (!(impact > (diff_.hidden ? diff_.hidden->impact : 0))) return;
    const double wanted = options_.wanted_share > 0 && impact > options_.wanted_share
                              ? options_.wanted_share
                              : impact / 2;
    const double more_data = std::pow(impact / wanted, 2);
    diff_.hidden = {row.name,
                    row.detectable,
                    impact,
                    wanted,
                    more_data,
                    /*needs_more_runs=*/LastingDrift() * more_data > contrast.NullVariance()};
  }

  const DiffOptions& options_;
  Diff diff_;
  Pairing pairing_;
  std::optional<TypicalRatio> typical_;
  double function_drift_ = 0;  // Relative variances between the sides.
  double machine_drift_ = 0;
};

}  // namespace

Diff ComputeDiff(std::span<const DiffRun> base, std::span<const DiffRun> next,
                 const DiffOptions& options) {
  Diff diff = Comparer(base, next, options).Compare();
  for (const auto& side : {base, next}) {
    for (const DiffRun& run : side) AddNotes(diff.notes, run.notes);
  }
  return diff;
}

std::vector<const Diff::Row*> RowsGrownBy(const Diff& diff, double share) {
  std::vector<const Diff::Row*> rows;
  for (const Diff::Row& row : diff.rows) {
    if (row.verdict == Verdict::kMore && row.impact > share) rows.push_back(&row);
  }
  std::ranges::stable_sort(rows, std::greater(), &Diff::Row::impact);
  return rows;
}

}  // namespace pilotlight
