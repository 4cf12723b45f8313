#include "reports/findings/leaks/gauges.h"

#include <algorithm>

#include "analysis/routines.h"
#include "profile/labels.h"
#include "profile/measures.h"
#include "profile/memory_types.h"
#include "query/steps.h"

namespace pilotlight::leaks {
namespace {

constexpr double kMiB = 1 << 20;
constexpr std::size_t kLevelsPerTier = 48;
// Counted back from the end of a process's life, each stretch is read in steps that suit it.
constexpr std::array<Duration, 3> kTiers{4min, 48min, Duration::max()};

}  // namespace

std::optional<Gauge> Gauge::Of(const ProfileType& type) {
  using namespace memory_types;
  if (type.aggregation != Aggregation::kGauge) return std::nullopt;
  if (type.name == kRss || type.name == measures::kResident) return Gauge{type, Role::kResident};
  if (type.name == kLiveHeap) return Gauge{type, Role::kLiveHeap};
  if (type.name == kTasks || type.name == "goroutine" || type.name == "goroutines") {
    return Gauge{type, Role::kTasks};
  }
  if (type.unit == "bytes" && !type.is_measure()) return Gauge{type, Role::kStacks};
  return std::nullopt;
}

GrowthRule Gauge::Rule(Duration probation) const {
  const double seconds = ToSeconds(probation);
  switch (role) {
    case Role::kStacks:
      return {kMiB, seconds};
    case Role::kLiveHeap:
      return {4 * kMiB, seconds, kMiB / 20};
    case Role::kResident:  // Pools and young generations take memory in a few large steps.
      return {4 * kMiB, seconds, kMiB / 20, /*min_steps=*/6};
    case Role::kTasks:
      return {50, seconds, 1};
  }
  std::unreachable();
}

const std::vector<std::string>& ProcessLabels() {
  static const std::vector<std::string> names = ServiceLabels({labels::kHost, labels::kPid});
  return names;
}

Selection SelectGauge(const Search& search, const Gauge& gauge, const LabelValues& process,
                      TimeRange range) {
  Selection selection =
      search.Around(std::span(ProcessLabels()).first(process.size()), process, range);
  selection.type = gauge.type.name;
  if (gauge.role == Gauge::Role::kStacks) {
    return selection.With(
        Matcher::NotEqual(memory_types::kConfirmedLabel, memory_types::kUnconfirmed));
  }
  if (gauge.role != Gauge::Role::kResident) return selection;
  return selection.With(Matcher::NotEqual(memory_types::kBackingLabel, memory_types::kBackingFile));
}

Result<GaugeHistory> GaugeHistory::Read(Querier& querier, const Selection& selection,
                                        bool with_stacks) {
  GaugeHistory history;
  ASSIGN_OR_RETURN(const Profile whole, querier.Totals(selection.Unfiltered(), {.coverage = true}));
  if (whole.rows.empty()) return history;
  for (const TimeRange part : whole.covered) history.life_ = history.life_.Hull(part);
  if (history.life_.empty()) history.life_ = whole.range;  // Snapshots without a length.
  const TimeRange life = history.life_;

  PathNumbers numbers;
  for (std::size_t tier = kTiers.size(); tier-- > 0;) {
    // Whole minutes, which a store has rolled up.
    const auto back = [&](Duration length) {
      return life.length() < length ? life.from
                                    : std::max(FloorTime(life.to - length, 1min), life.from);
    };
    Selection part = with_stacks ? selection : selection.Unfiltered();
    part.range = {back(kTiers[tier]), tier == 0 ? life.to : back(kTiers[tier - 1])};
    if (part.range.empty()) continue;
    const Duration length = std::min(life.length(), kTiers[tier]);
    const Split split{.step = RoundStep(length, kLevelsPerTier)};
    ASSIGN_OR_RETURN(const Profile profile, with_stacks ? querier.MergeFunctions(part, split)
                                                        : querier.Totals(part, split));
    history.Append(profile, part, numbers);
  }
  return history;
}

void GaugeHistory::Append(const Profile& profile, const Selection& selection,
                          PathNumbers& numbers) {
  std::map<Time, std::size_t> positions;
  for (const Profile::Row& row : profile.rows) positions.try_emplace(row.block);
  for (auto& [block, position] : positions) {
    const TimeRange part = selection.range.Intersect({block, block + profile.step});
    position = zeros_.size();
    zeros_.push_back({ToSeconds(part.from + part.length() / 2 - life_.from)});
  }

  StackReader reader(profile.dictionary);
  CallerFinder callers(profile.dictionary, selection.own);
  const double unit = InUnit(1, profile.type);
  const std::vector<Value> weights = profile.TotalsByStack();
  std::map<StackId, std::size_t> path_of;
  for (const Profile::Row& row : profile.rows) {
    const auto [known, added] = path_of.try_emplace(row.stack);
    if (added) {
      const std::span<const Call> calls = callers.Strip(reader.Read(row.stack));
      std::vector<std::string> names(calls.size());
      std::ranges::transform(calls, names.begin(), &Call::name);
      known->second = numbers.try_emplace(names, paths_.size()).first->second;
      // A name in brackets stands for a stack that nobody saw.
      if (known->second == paths_.size()) {
        paths_.push_back({names.back().starts_with('[') ? "" : names.back()});
      }
      Path& path = paths_[known->second];
      const auto weight = static_cast<double>(weights[Index(row.stack)].sum);
      if (weight >= path.weight) {
        path.weight = weight;
        path.stack = reader.ReadNames(row.stack);
      }
    }
    std::vector<Level>& levels = paths_[known->second].levels;
    levels.resize(zeros_.size());
    Level& level = levels[positions[row.block]];
    level.amount += static_cast<double>(row.value.sum) * unit;
    has_counts_ &= row.value.has_counts();
    if (row.value.has_counts()) level.variance += row.value.variance * unit * unit;
  }
}

std::vector<Level> GaugeHistory::Sum(std::span<const Path* const> paths) const {
  std::vector<Level> sum = zeros_;
  for (const Path* path : paths) {
    for (std::size_t at = 0; at < path->levels.size(); ++at) {
      sum[at].amount += path->levels[at].amount;
      sum[at].variance += path->levels[at].variance;
    }
  }
  return sum;
}

std::vector<Level> GaugeHistory::Total() const {
  std::vector<const Path*> all(paths_.size());
  std::ranges::transform(paths_, all.begin(), [](const Path& path) { return &path; });
  return Sum(all);
}

Time GaugeHistory::At(double seconds) const {
  return life_.from +
         std::chrono::round<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

}  // namespace pilotlight::leaks
