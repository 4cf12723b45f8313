#include "analysis/diff/diff.h"

#include <algorithm>
#include <cmath>

#include "analysis/diff/contrast.h"
#include "analysis/diff/drift.h"
#include "analysis/diff/typical.h"
#include "analysis/units.h"
#include "profile/notes.h"

namespace pilotlight {
namespace {

// A function with fewer samples than this on both sides together can hardly get a verdict.
constexpr double kMinTestable = 8;

Noise AtLeast(const Noise& noise, double variance) {
  return noise.variance >= variance ? noise : Noise{variance};
}

// Scaling by time needs times.
bool HaveLengths(std::span<const DiffRun> runs) {
  return std::ranges::all_of(runs, [](const DiffRun& run) {
    return run.seconds() > 1e-3 && run.tally.type.aggregation == Aggregation::kSum;
  });
}

std::vector<DiffRun> Unfiltered(std::span<const DiffRun> runs) {
  std::vector<DiffRun> unfiltered;
  for (const DiffRun& run : runs) {
    unfiltered.push_back({.tally = run.unfiltered.value_or(run.tally),
                          .complete = run.complete,
                          .lifetime = run.lifetime});
  }
  return unfiltered;
}

class Comparer {
 public:
  Comparer(std::span<const DiffRun> base, std::span<const DiffRun> next, const DiffOptions& options)
      : options_(options),
        diff_{.type = next.front().tally.type,
              .by = options.by,
              .scale = options.scale,
              .base = Summarise(base),
              .next = Summarise(next)},
        complete_(next.front().complete || next.size() > 1),
        per_second_((options.scale == Scale::kSecond ||
                     (options.services && options.scale != Scale::kNone)) &&
                    HaveLengths(base) && HaveLengths(next)),
        pairing_(PairUp(base, next, per_second_)),
        drift_(base, next, pairing_) {
    diff_.notes = pairing_.notes;
    std::optional<Pairing> wider;
    if (next.front().unfiltered) wider = PairUp(Unfiltered(base), Unfiltered(next), per_second_);
    typical_ =
        TypicalRatio::Find(wider ? *wider : pairing_, options.min_functions, drift_.common());
    if (typical_) drift_.RaiseCommon(typical_->drift());
  }

  Diff Compare() && {
    ChooseFactor();
    const Pair& total = pairing_.total;
    diff_.per_second = per_second_ && options_.services;
    const double longer = diff_.per_second ? diff_.next.seconds / diff_.base.seconds : 1;
    diff_.overall = Contrast(total, longer, TotalNoise()).Change();
    const auto testable = std::ranges::count_if(pairing_.functions, [](const Pair& function) {
      return !function.counted() || function.base.count() + function.next.count() >= kMinTestable;
    });
    for (const Pair& function : pairing_.functions) {
      // Half the rate of false alarms is spread evenly, and half by size: a large function matters
      // more, and its size says nothing about whether it changed.
      const double size = std::abs(function.base.amount + function.next.amount) /
                          std::abs(total.base.amount + total.next.amount);
      const double even = 1 / std::max<double>(testable, 1);
      AddRow(function, options_.false_alarm_rate * (even + std::min(size, 1.0)) / 2);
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
    const Scale asked = std::exchange(diff_.scale, per_second_ ? Scale::kSecond : Scale::kNone);
    diff_.notes.push_back(fmt::format("{}, so the scale is '{}', not '{}': amounts are compared {}",
                                      reason, kScaleNames.at(Index(diff_.scale)),
                                      kScaleNames.at(Index(asked)),
                                      per_second_ ? "per second" : "as measured"));
  }

  void ChooseFactor() {
    if (diff_.scale == Scale::kSecond && !per_second_)
      FallBack("these values are not over a known length of time");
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
                   drift_.machine());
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
    const double rest = std::clamp(1 - share, 1e-6, 1.0);
    const Noise noise = seen.Times(1 / rest);
    const double drift = drift_.Of(function, share);
    // Without counts, drift alone must not pass for a measure of the noise.
    const bool only_scatter = !function.counted() && noise.variance > 0;
    // Only the scatter beyond the drift is poorly known, so a little more of it costs little.
    return (only_scatter ? noise + Noise{drift} : Widen(drift, noise))
        .Times(against_rest ? 1 : rest);
  }

  // Repeated runs show a function's own scatter. It can be far below the total's, since a busy
  // neighbour does not slow all code.
  Noise UnscaledNoise(const Pair& function) const {
    if (diff_.base.runs < 3 || diff_.next.runs < 3 || !function.counted()) {
      return ShareNoise(function, /*against_rest=*/false) + TotalNoise();
    }
    const double amount = (diff_.factor * function.base.amount + function.next.amount) / 2;
    const Noise seen = function.base.own_excess.Times(diff_.factor / amount) +
                       function.next.own_excess.Times(1 / amount);
    const double share = amount / diff_.next.total;
    return AtLeast(seen, drift_.Of(function, share) + drift_.machine());
  }

  Ratio RestRatio(const Pair& function) const {
    const Pair& total = pairing_.total;
    const double base = total.base.amount - function.base.amount;
    const double next = total.next.amount - function.next.amount;
    return {next / base, total.base.weight / base + total.next.weight / next};
  }

  Tolerance SpeedTolerance(const Pair& function) const {
    if (!typical_) return {};
    return drift_.OfSpeed(typical_->ratio().value, typical_->UnevennessWithout(function.name));
  }

  Contrast ContrastOf(const Pair& function) const {
    if (diff_.scale == Scale::kSecond || diff_.scale == Scale::kNone) {
      return {function, diff_.factor, UnscaledNoise(function)};
    }
    const Ratio ratio =
        diff_.scale == Scale::kTypical ? typical_->For(function.name) : RestRatio(function);
    return {function, ratio.value,
            ShareNoise(function, /*against_rest=*/true) + Noise{ratio.variance},
            SpeedTolerance(function)};
  }

  void AddRow(const Pair& function, double alpha) {
    const Contrast contrast = ContrastOf(function);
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
    if (row.verdict == Verdict::kUnclear)
      NoteHidden(row, share, LastingDrift(function, share, contrast) / contrast.NullVariance());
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
  double LastingDrift(const Pair& function, double share, const Contrast& contrast) const {
    if (diff_.base.runs > 1 && diff_.next.runs > 1) return contrast.further().variance;
    const bool cancels_machine = diff_.scale == Scale::kTypical || diff_.scale == Scale::kShare;
    const double speed = std::pow(std::log(SpeedTolerance(function).max), 2);
    return drift_.Of(function, share) + (cancels_machine ? speed : drift_.machine());
  }

  void NoteHidden(const Diff::Row& row, double share, double lasting_part) {
    const double impact = row.detectable * share;
    if (!(impact > (diff_.hidden ? diff_.hidden->impact : 0))) return;
    // Advice to record a thousand times longer would help nobody.
    constexpr double kLargestGain = 5;
    const bool within_reach =
        impact > options_.wanted_share && impact < kLargestGain * options_.wanted_share;
    const double wanted = within_reach ? options_.wanted_share : impact / 2;
    const double more_data = std::pow(impact / wanted, 2);
    diff_.hidden = {row.name,
                    row.detectable,
                    impact,
                    wanted,
                    more_data,
                    /*needs_more_runs=*/complete_ && lasting_part * more_data > 1};
  }

  const DiffOptions& options_;
  Diff diff_;
  bool complete_;
  bool per_second_;
  Pairing pairing_;
  Drift drift_;
  std::optional<TypicalRatio> typical_;
};

}  // namespace

Diff::Side Summarise(std::span<const DiffRun> runs) {
  Diff::Side side{.runs = runs.size()};
  Value all;
  for (const DiffRun& run : runs) {
    all += run.tally.all.value;
    side.total += InUnit(run.tally.all.value.sum, run.tally.type) / runs.size();
    side.seconds += run.seconds() / runs.size();
  }
  side.samples = SamplesOf(all);
  return side;
}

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
