#include "query/stacks.h"

#include <set>

#include "profile/labels.h"
#include "query/steps.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxBlocks = 48;
constexpr std::size_t kMinTimeBlocks = 4;

// Fewer blocks are worth it where they let a store answer from a coarser rollup.
Duration BlockStep(Duration length) {
  const Duration step = RoundStep(length, kMaxBlocks);
  for (const Duration rollup : std::to_array<Duration>({24h, 1h, 1min})) {
    if (length >= 10 * rollup) return std::max(step, rollup);
  }
  return step;
}

Result<Split> SplitFor(Querier& querier, const Selection& selection, const StackDetail& detail) {
  ASSIGN_OR_RETURN(const ProfileType type, querier.TypeOf(selection));
  Split split{.by_function = !detail.lines};
  if (!detail.label.empty()) split.labels.push_back(detail.label);
  if (detail.blocks && type.aggregation == Aggregation::kSum) {
    ASSIGN_OR_RETURN(split.step, FindBlockStep(querier, selection.Unfiltered()));
    if (split.step == 0ns && detail.label != labels::kHost)
      split.labels.emplace_back(labels::kHost);
  }
  return split;
}

Stacks Filtered(Profile unfiltered, const Selection& selection) {
  Stacks stacks{std::move(unfiltered)};
  Profile& profile = stacks.profile;
  stacks.unfiltered_total = profile.Total();
  if (!selection.filter.empty()) {
    stacks.unfiltered_rows = profile.rows;
    const std::vector<bool> kept = selection.filter.Kept(profile.dictionary);
    std::erase_if(profile.rows, [&kept](const auto& row) { return !kept[Index(row.stack)]; });
  }
  return stacks;
}

}  // namespace

Result<Duration> FindBlockStep(Querier& querier, const Selection& selection) {
  // Totals are cheap, and tell when the samples fall: a process may have run for seconds in a store
  // of months.
  for (Duration step = BlockStep(querier.range().Intersect(selection.range).length());;) {
    ASSIGN_OR_RETURN(const Profile totals, querier.Totals(selection, {.step = step}));
    std::set<Time> blocks;
    for (const Profile::Row& row : totals.rows) blocks.insert(row.block);
    const Duration finer = BlockStep(step * std::ssize(blocks));
    if (blocks.empty() || blocks.size() >= kMaxBlocks / 4 || finer >= step ||
        !totals.notes.empty()) {
      return blocks.size() >= kMinTimeBlocks ? step : Duration::zero();
    }
    step = finer;
  }
}

Result<std::shared_ptr<const Stacks>> ReadStacks(Querier& querier, const Selection& selection,
                                                 StackDetail detail) {
  detail.blocks |= querier.shares_results();  // The table beside a flame graph will need them.
  const std::string key =
      fmt::format("stacks {} {} {:?}", selection.Key(), detail.lines, detail.label);
  return querier.Cached<Stacks>(key, [&]() -> Result<Stacks> {
    ASSIGN_OR_RETURN(const Split split, SplitFor(querier, selection, detail));
    ASSIGN_OR_RETURN(Profile profile, querier.Merge(selection.Unfiltered(), split));
    return Filtered(std::move(profile), selection);
  });
}

Result<> FoldStacks(Querier& querier, const Selection& selection, const StackDetail& detail,
                    const std::function<void(const Stacks&, bool first)>& fold) {
  const bool needs_stacks = detail.label.empty() || !selection.filter.empty();
  if (needs_stacks && querier.shares_results()) {
    ASSIGN_OR_RETURN(const auto stacks, ReadStacks(querier, selection, detail));
    fold(*stacks, /*first=*/true);
    return {};
  }
  ASSIGN_OR_RETURN(const Split split, SplitFor(querier, selection, detail));
  const auto visit = [&](Profile part, bool first) {
    fold(Filtered(std::move(part), selection), first);
    return Result<>();
  };
  if (needs_stacks) return querier.MergeInParts(selection.Unfiltered(), split, visit);
  ASSIGN_OR_RETURN(Profile totals, querier.Totals(selection, split));
  return visit(std::move(totals), /*first=*/true);
}

}  // namespace pilotlight
