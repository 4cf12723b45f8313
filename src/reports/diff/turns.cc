#include "reports/diff/turns.h"

#include <algorithm>

#include "analysis/diff/paired.h"

namespace pilotlight {
namespace {

void ToSingleRuns(Diff& diff, int repeats) {
  for (Diff::Side* side : {&diff.base, &diff.next}) {
    side->runs *= repeats;
    side->total /= repeats;
    side->seconds /= repeats;
  }
  for (Diff::Row& row : diff.rows) {
    row.base /= repeats;
    row.next /= repeats;
  }
}

}  // namespace

Result<Diff> QueryPairedDiff(Querier& querier, const Selection& selection,
                             std::span<const TurnPair> pairs, int repeats,
                             const DiffOptions& options) {
  Split split{.step = 1ms};
  if (!options.by.label.empty()) split.labels.push_back(options.by.label);
  ASSIGN_OR_RETURN(Profile profile, querier.Merge(selection, split));
  profile.step = {};
  std::ranges::sort(profile.rows, {}, &Profile::Row::block);
  const auto first_from = [&](Time time) {
    return std::ranges::lower_bound(profile.rows, time, {}, &Profile::Row::block);
  };

  std::array<std::vector<DiffRun>, 2> runs;
  for (std::size_t side = 0; side < runs.size(); ++side) {
    bool has_samples = false;
    for (const TurnPair& pair : pairs) {
      profile.range = pair.at(side);
      std::vector<Profile::Row> rows(first_from(FloorTime(profile.range.from, split.step)),
                                     first_from(profile.range.to));
      for (Profile::Row& row : rows) row.block = {};
      has_samples |= !rows.empty();
      runs.at(side).push_back({.tally = TallyRows(profile, rows, options.by, selection.own),
                               .complete = true,
                               .notes = profile.notes});
    }
    if (!has_samples) {
      return Fail(
          ErrorCode::kNotFound,
          "the {} command has no samples of {}; choose another type with -t, or filter less",
          side == 0 ? "base" : "new", profile.type.name);
    }
  }
  Diff diff = ComputePairedDiff(runs[0], runs[1], options);
  ToSingleRuns(diff, repeats);
  return diff;
}

}  // namespace pilotlight
