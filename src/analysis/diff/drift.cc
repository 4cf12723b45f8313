#include "analysis/diff/drift.h"

#include <algorithm>
#include <cmath>

#include "profile/selector.h"

namespace pilotlight {
namespace {

// Standard deviations of one brief run on a shared machine.
constexpr double kMachine = 0.07;
constexpr double kLargeFunction = 0.03;
constexpr double kWholeProgram = 0.02;  // A function's is this over the root of its share,
constexpr double kSmallFunction = 0.2;  // up to this.
constexpr double kFirstTouch = 0.5;
// Of a file that may not come from a machine at all.
constexpr double kUntimed = 0.005;

double Square(double number) { return number * number; }

// In a virtual machine, a fresh page costs ten times more when the host has to find one too.
bool TouchesFreshPages(std::string_view function) {
  static const Pattern names =
      Pattern::Compile(
          R"(_*(pi_)?(clear|copy)_(huge_|user_high|high)?pages?(_\w+)?|folio_zero_user)"
          R"(|post_alloc_hook|kernel_init_pages|prep_new_page|get_page_from_freelist)")
          .value();
  return names.MatchesAll(function);
}

// A command that is mostly off its CPU comes back to caches that others have emptied, by an amount
// that differs each time.
double Interruption(const DiffRun& run) {
  constexpr double kUndisturbedShare = 0.4;
  constexpr double kMax = 5;
  const Tally& tally = run.unfiltered ? *run.unfiltered : run.tally;
  if (tally.type.name != "cpu") return 1;
  const auto elapsed = static_cast<double>(tally.range.length().count());
  return std::clamp(kUndisturbedShare * elapsed / static_cast<double>(tally.all.value.sum), 1.0,
                    kMax);
}

// The variance of a side's mean, over that of one brief run. A long stretch of a service sees
// many states of the machine, though never all.
double Dilution(std::span<const DiffRun> runs) {
  constexpr double kSecondsPerState = 30;
  constexpr double kMaxStates = 25;
  double sum = 0;
  for (const DiffRun& run : runs) {
    const double states = ToSeconds(run.tally.range.length()) / kSecondsPerState;
    sum += run.complete ? Interruption(run) : 1 / std::clamp(states, 1.0, kMaxStates);
  }
  return sum / Square(runs.size());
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

}  // namespace

Drift::Drift(std::span<const DiffRun> base, std::span<const DiffRun> next, const Pairing& pairing) {
  // Repeated runs show their own noise, so what is merely assumed fades as they add up.
  const auto repeats = static_cast<double>(base.size() + next.size() - 2);
  const double assumed = (Dilution(base) + Dilution(next)) * 3 / (3 + repeats);
  if (std::ranges::any_of(base, &DiffRun::timed) || std::ranges::any_of(next, &DiffRun::timed)) {
    timed_runs_ = assumed;
  }
  const auto is_timed_command = [](const DiffRun& run) { return run.timed && run.complete; };
  whole_commands_ =
      std::ranges::all_of(base, is_timed_command) && std::ranges::all_of(next, is_timed_command);
  machine_ = Square(kMachine) * timed_runs_;
  common_ = std::max(Square(kLargeFunction) * timed_runs_, Square(kUntimed) * assumed);
  if (repeats > 0) RaiseCommon(UsualExcess(pairing));
}

double Drift::Of(const Pair& function, double share) const {
  if (timed_runs_ == 0) return common_;
  const double each = TouchesFreshPages(function.name)
                          ? kFirstTouch
                          : std::min(kWholeProgram / std::sqrt(share), kSmallFunction);
  return std::max(common_, Square(each) * timed_runs_);
}

// More work moves all functions alike. A busy neighbour slows some not at all and others twice as
// much as is typical, so it shows as unevenness.
Tolerance Drift::OfSpeed(double typical_ratio, double unevenness) const {
  if (!whole_commands_) return {};
  constexpr double kDeviations = 2;
  const double reach = std::min(std::abs(std::log(typical_ratio)), kDeviations * unevenness);
  return {std::exp(-reach), std::exp(reach)};
}

}  // namespace pilotlight
