// Functions that grew when a service's version, revision or binary changed.

#include <algorithm>
#include <set>

#include "analysis/diff/diff.h"
#include "analysis/diff/pairing.h"
#include "analysis/statistics/intervals.h"
#include "analysis/units.h"
#include "profile/labels.h"
#include "query/steps.h"
#include "reports/diff/tally.h"
#include "reports/findings/search.h"

namespace pilotlight {
namespace {

constexpr Duration kLongestSide = 6h;  // Further from the change, traffic has changed too.
constexpr std::uint64_t kMinSamples = 30;
constexpr double kMinImpact = 0.02;
constexpr double kFalseAlarmRate = 0.02;  // Low, since every deployment is tried.
constexpr std::size_t kMaxFunctions = 3;  // For each change.
constexpr std::size_t kMaxChanges = 20;   // For each service, the latest.

enum Position { kService, kVersion, kRevision, kBuildId, kExe };
const std::vector<std::string> kLabels{std::string(labels::kService), std::string(labels::kVersion),
                                       std::string(labels::kRevision),
                                       std::string(labels::kBuildId), std::string(labels::kExe)};

struct Build {
  LabelValues values;  // Of the first of kLabels, as many as tell builds apart.
  std::set<std::string> exes;
  std::uint64_t samples = 0;
  TimeRange seen = TimeRange::None();
};

using Groups = std::vector<const std::pair<const LabelValues, Group>*>;

// In order of appearance. A service's own labels come first, since it may run several binaries.
std::vector<Build> BuildsOf(const Groups& service) {
  std::map<std::pair<std::string, std::string>, std::set<std::string>> ids_by_release_exe;
  bool rebuilt_within_release = false;
  std::set<LabelValues> releases;
  for (const auto* group : service) {
    const LabelValues& values = group->first;
    releases.emplace(values.begin(), values.begin() + kBuildId);
    auto& ids = ids_by_release_exe[{values[kVersion] + '\0' + values[kRevision], values[kExe]}];
    ids.insert(values[kBuildId]);
    rebuilt_within_release |= ids.size() > 1;
  }
  const int size = releases.size() > 1 && !rebuilt_within_release ? kBuildId : kExe;
  std::map<LabelValues, Build> by_values;
  for (const auto* each : service) {
    const auto& [values, group] = *each;
    Build& build = by_values[{values.begin(), values.begin() + size}];
    build.values.assign(values.begin(), values.begin() + size);
    build.exes.insert(values[kExe]);
    build.samples += group.value.count;
    build.seen = build.seen.Hull(group.seen);
  }
  std::vector<Build> builds;
  for (auto& [values, build] : by_values) {
    if (build.samples >= kMinSamples) builds.push_back(std::move(build));
  }
  std::ranges::stable_sort(
      builds, {}, [](const Build& build) { return std::pair(build.seen.from, build.seen.to); });
  return builds;
}

// Builds side by side are a canary if they are one program, and otherwise just different programs.
const Build* Predecessor(std::span<const Build> earlier, const Build& build, Duration step) {
  const Build* ended = nullptr;
  for (std::size_t at = earlier.size(); at-- > 0;) {
    const Build& other = earlier[at];
    if (build.values.size() <= kBuildId || other.exes == build.exes) return &other;
    if (ended == nullptr && other.seen.to <= build.seen.from + step) ended = &other;
  }
  return ended;
}

// "version 1.4" and "version 1.5", by the first label that differs.
std::string NameAgainst(const Build& build, const Build& other) {
  std::size_t at = kVersion;
  while (at + 1 < build.values.size() && build.values[at] == other.values[at]) ++at;
  const std::string& value = build.values[at];
  return fmt::format("{} {}", at == kBuildId ? "build" : kLabels[at],
                     value.empty() ? "(none)" : value);
}

// Unrelated programs under one service name have next to no functions in common.
bool IsSameProgram(const Diff& diff) {
  double shared = 0;
  for (const Diff::Row& row : diff.rows) shared += row.next > 0 ? row.base : 0;
  return shared > 0.3 * diff.base.total;
}

// With too few functions for a typical one, more traffic raises each per second, and a gain in one
// raises the others' shares. A regression shows both ways.
Diff CompareBuilds(const DiffRun& base, const DiffRun& next) {
  const auto compare = [&](Scale scale) {
    return ComputeDiff({&base, 1}, {&next, 1},
                       {.scale = scale, .false_alarm_rate = kFalseAlarmRate, .min_functions = 3});
  };
  if (Diff typical = compare(Scale::kTypical); typical.scale == Scale::kTypical) return typical;
  Diff shares = compare(Scale::kShare);
  if (std::min(shares.base.seconds, shares.next.seconds) < 1) return shares;
  Diff rates = compare(Scale::kSecond);
  // Both have the same rows in the same order. A lone function's share cannot grow.
  for (std::size_t at = 0; at < rates.rows.size(); ++at) {
    const bool alone = rates.rows[at].base > 0.9 * rates.base.total;
    if (!alone && shares.rows[at].verdict != Verdict::kMore)
      rates.rows[at].verdict = Verdict::kUnclear;
  }
  return rates;
}

Estimate ImpactOf(const Diff& diff, const Diff::Row& row, const DiffRun& next) {
  if (row.base > 0) return row.change.Times(row.base / diff.base.total);
  Value self;
  for (const Tally::Entry& entry : next.tally.entries) {
    if (StableName(entry.name) == row.name) self += entry.self.value;
  }
  if (self.sum == 0) return {row.impact};
  return EstimateAmount(self).Times(row.impact / static_cast<double>(self.sum));
}

Result<> ReportChange(const Search& search, const Build& before, const Build& after) {
  const auto names = std::span(kLabels).first(after.values.size());
  const Time base_end = std::min(before.seen.to, after.seen.from + kLongestSide);
  const Selection base = search.Narrow(names, before.values,
                                       before.seen.Intersect({base_end - kLongestSide, base_end}));
  const Selection next = search.Narrow(
      names, after.values, after.seen.Intersect({.to = after.seen.from + kLongestSide}));
  const Result<DiffRun> base_run = QueryDiffRun(search.querier, base);
  const Result<DiffRun> next_run = QueryDiffRun(search.querier, next);
  for (const auto* run : {&base_run, &next_run}) {
    if (*run) continue;
    return run->error().code == ErrorCode::kNotFound ? Result<>() : Fail(run->error());
  }
  const Diff diff = CompareBuilds(*base_run, *next_run);
  std::vector<const Diff::Row*> grown = RowsGrownBy(diff, kMinImpact);
  if (grown.empty() || (before.exes != after.exes && !IsSameProgram(diff))) return {};
  grown.resize(std::min(grown.size(), kMaxFunctions));

  ASSIGN_OR_RETURN(const Profile profile, search.querier.MergeFunctions(next));
  const Blames blames = BlameFunctions(profile, Blamed::kInnermost);
  for (const Diff::Row* row : grown) {
    Finding finding = search.Start(Finding::Kind::kRegression, next, after.values[kService]);
    finding.function = row->name;
    const auto blame = std::ranges::find(blames, row->name,
                                         [](const auto& each) { return StableName(each.first); });
    if (blame != blames.end()) finding.stack = blame->second.heaviest_stack;
    finding.size = ImpactOf(diff, *row, *next_run);
    finding.unit = "share";
    finding.base_where = base.selector;
    finding.base_range = base.range;
    const std::string change =
        row->base == 0 ? "is new"
                       : fmt::format("changed by {} ({})", FormatChange(row->change.value),
                                     FormatChangeRange(row->change));
    finding.summary = fmt::format(
        "{}from {} to {}, {} in {} {}, which adds {} to the service's total",
        ServicePrefix(finding.service), NameAgainst(before, after), NameAgainst(after, before),
        search.type.name, row->name, change, FormatShare(row->impact));
    search.results.findings.push_back(std::move(finding));
  }
  return {};
}

}  // namespace

Result<> FindRegressions(const Search& search) {
  const Split split{.step = RoundStep(search.selection.range.length(), 600), .labels = kLabels};
  ASSIGN_OR_RETURN(const Profile totals,
                   search.querier.Totals(search.selection.Unfiltered(), split));
  const std::map<LabelValues, Group> groups = GroupRows(totals, kLabels);
  std::map<std::string, Groups> services;
  for (const auto& group : groups) services[group.first[kService]].push_back(&group);
  for (const auto& [name, service] : services) {
    const std::vector<Build> builds = BuildsOf(service);
    for (std::size_t at = std::max(builds.size(), kMaxChanges) - kMaxChanges; at < builds.size();
         ++at) {
      if (const Build* before = Predecessor(std::span(builds).first(at), builds[at], split.step)) {
        RETURN_IF_ERROR(ReportChange(search, *before, builds[at]));
      }
    }
  }
  return {};
}

}  // namespace pilotlight
