#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/estimate.h"
#include "analysis/tally.h"

// What changed between two sides beyond noise. docs/statistics.md explains the method.
namespace pilotlight {

// What is held equal between the sides.
enum class Scale {
  kTypical,  // The typical function, which cancels traffic and machine speed.
  kShare,    // The total.
  kSecond,   // The time recorded.
  kNone,
};
inline constexpr std::array<std::string_view, 4> kScaleNames{"typical", "share", "second", "none"};

enum class Verdict { kUnclear, kMore, kLess };
inline constexpr std::array<std::string_view, 3> kVerdictNames{"unclear", "more", "less"};

struct DiffOptions {
  Scale scale = Scale::kTypical;
  Grouping by;
  // The chance of any verdict at all between sides that do not differ.
  double false_alarm_rate = 0.03;
  // The change, as a share of the base's total, that the reader wants to be able to see.
  double wanted_share = 0.01;
  // With fewer well sampled functions none is typical, and the scale falls back to kNone.
  std::size_t min_functions = 4;
  // The sides are stretches of running services, so their totals are compared per second.
  bool services = false;
};

// One recording, or one selection from a source.
struct DiffRun {
  Tally tally;
  // Before --focus and --ignore, if there are any: what is typical is judged from all functions.
  std::optional<Tally> unfiltered;
  // It is a command from start to exit, so its phases are part of the result and not noise.
  bool complete = false;
  // It was measured over time on a real machine, whose speed wanders from run to run.
  bool timed = false;
  std::vector<std::string> notes;
  // For how long the selected processes ran, if they are a service's and not a command's or a
  // file's.
  Duration lifetime{};

  double seconds() const { return ToSeconds(lifetime > 0ns ? lifetime : tally.range.length()); }
};

struct Diff {
  struct Side {
    std::size_t runs = 0;
    double total = 0;  // Like all amounts here, in the type's unit, and the mean over the runs.
    double seconds = 0;
    std::optional<std::uint64_t> samples;  // Of all runs together.
  };
  struct Row {
    std::string name;
    double base = 0;  // Self, as measured.
    double next = 0;
    Estimate change;               // After scaling; 0.1 is 10% more. Unknown for a new function.
    double impact = 0;             // The change as a share of the base's total.
    double detectable = kUnknown;  // The growth that would be found four times in five.
    Verdict verdict = Verdict::kUnclear;
  };
  // The largest growth that could have gone unnoticed.
  struct Hidden {
    std::string name;
    double change = 0;
    double impact = 0;
    double wanted_impact = 0;
    double more_data = 1;          // The multiple of the data that would show `wanted_impact`.
    bool needs_more_runs = false;  // Longer ones would not do: the noise is between runs.
  };

  ProfileType type;
  Grouping by;
  Scale scale = Scale::kNone;  // The one that was applied.
  double factor = 1;           // The base times this is what the new side is compared with.
  Side base;
  Side next;
  Estimate overall;         // Of the total, before scaling.
  bool per_second = false;  // Whether that is of the totals per second that each side ran.
  bool paired = false;      // The sides took turns; see paired.h.
  std::vector<Row> rows;    // Largest self first.
  std::optional<Hidden> hidden;
  std::vector<std::string> notes;
};

Diff::Side Summarise(std::span<const DiffRun> runs);

// Each side needs a run or more, with samples, all in one unit.
Diff ComputeDiff(std::span<const DiffRun> base, std::span<const DiffRun> next,
                 const DiffOptions& options = {});

// The rows that are `more` by over this share of the base's total, the worst first.
std::vector<const Diff::Row*> RowsGrownBy(const Diff& diff, double share);

}  // namespace pilotlight
