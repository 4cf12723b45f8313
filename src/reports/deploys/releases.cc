#include "reports/deploys/releases.h"

#include <algorithm>
#include <map>
#include <set>

#include "profile/labels.h"
#include "query/observation.h"
#include "query/steps.h"
#include "query/with_label.h"

namespace pilotlight {
namespace {

constexpr std::uint64_t kMinSamples = 30;

enum Position { kService, kNamespace, kVersion, kRevision, kBuildId, kExe };
const std::vector<std::string> kLabels =
    ServiceLabels({labels::kVersion, labels::kRevision, labels::kBuildId, labels::kExe});
using Values = std::vector<std::string>;

struct Block {
  Duration length{};
  std::uint64_t samples = 0;
};
using Blocks = std::map<Time, Block>;

struct Build {
  Values values;  // Of the first of kLabels, as many as tell builds apart.
  std::set<std::string> exes;
  Blocks blocks;

  // Builds side by side are a canary if they are one program, and otherwise just two programs.
  bool CanReplace(const Build& other) const {
    return this != &other && (values.size() <= kBuildId || exes == other.exes);
  }
  std::uint64_t SamplesIn(TimeRange range) const {
    std::uint64_t samples = 0;
    for (auto at = blocks.lower_bound(range.from); at != blocks.end() && at->first < range.to;
         ++at) {
      samples += at->second.samples;
    }
    return samples;
  }
};

// A build, from when it came to when it went.
struct Stint {
  const Build* build;
  TimeRange seen;
  bool is_return = false;
};

Result<> ReadBlocks(Querier& querier, Selection selection, TimeRange range,
                    std::map<ServiceId, std::map<Values, Blocks>>& services) {
  if (range.empty()) return {};
  selection.range = range;
  const Duration step = RoundStep(range.length(), 1500);
  ASSIGN_OR_RETURN(const Profile totals,
                   querier.Totals(selection, {.step = step, .labels = kLabels, .spread = true}));
  std::vector<Blocks*> blocks_of(totals.dictionary.label_set_count());
  for (const Profile::Row& row : totals.rows) {
    Blocks*& blocks = blocks_of[Index(row.labels)];
    if (blocks == nullptr) {
      Values values;
      for (const std::string& name : kLabels) {
        values.emplace_back(totals.dictionary.LabelValue(row.labels, name));
      }
      blocks = &services[ServiceId::Of(values)][values];
    }
    const TimeRange block = range.Intersect({row.block, row.block + step});
    (*blocks)[block.from] = {block.length(),
                             row.value.has_counts() ? row.value.count : kMinSamples};
  }
  return {};
}

// A service's own labels come first, since it may run several binaries.
std::vector<Build> BuildsOf(const std::map<Values, Blocks>& series) {
  std::map<Values, std::set<std::string>> ids_by_release_exe;
  bool rebuilt_within_release = false;
  std::set<Values> releases;
  for (const auto& [values, blocks] : series) {
    releases.emplace(values.begin(), values.begin() + kBuildId);
    auto& ids = ids_by_release_exe[{values[kVersion], values[kRevision], values[kExe]}];
    ids.insert(values[kBuildId]);
    rebuilt_within_release |= ids.size() > 1;
  }
  const int size = releases.size() > 1 && !rebuilt_within_release ? kBuildId : kExe;
  std::map<Values, Build> by_values;
  for (const auto& [values, blocks] : series) {
    Build& build = by_values[{values.begin(), values.begin() + size}];
    build.values.assign(values.begin(), values.begin() + size);
    build.exes.insert(values[kExe]);
    for (const auto& [start, block] : blocks) {
      build.blocks[start] = {block.length, build.blocks[start].samples + block.samples};
    }
  }
  std::vector<Build> builds;
  for (auto& [values, build] : by_values) {
    if (build.SamplesIn({}) >= kMinSamples) builds.push_back(std::move(build));
  }
  return builds;
}

// A build was withdrawn where it fell silent, beyond chance, while another did its work.
std::vector<Stint> StintsOf(const std::vector<Build>& builds) {
  std::vector<Stint> stints;
  for (const Build& build : builds) {
    stints.push_back({&build, TimeRange::None()});
    std::uint64_t samples = 0;
    for (const auto& [start, block] : build.blocks) {
      const TimeRange seen = stints.back().seen;
      const TimeRange gap{seen.to, start};
      const auto stood_in = [&](const Build& other) {
        return other.CanReplace(build) && other.SamplesIn(gap) >= kMinSamples;
      };
      if (!seen.empty() && !gap.empty() &&
          samples * ToSeconds(gap.length()) >= kMinSamples * ToSeconds(seen.length()) &&
          std::ranges::any_of(builds, stood_in)) {
        stints.push_back({&build, TimeRange::None(), /*is_return=*/true});
        samples = 0;
      }
      stints.back().seen = stints.back().seen.Hull({start, start + block.length});
      samples += block.samples;
    }
  }
  std::ranges::stable_sort(
      stints, {}, [](const Stint& each) { return std::pair(each.seen.from, each.seen.to); });
  return stints;
}

const Stint* Predecessor(std::span<const Stint> earlier, const Stint& stint) {
  const Duration step = stint.build->blocks.at(stint.seen.from).length;
  const Stint* ended = nullptr;
  for (std::size_t at = earlier.size(); at-- > 0;) {
    const Stint& other = earlier[at];
    if (stint.build->CanReplace(*other.build)) return &other;
    if (other.build == stint.build) break;
    if (ended == nullptr && other.seen.to <= stint.seen.from + step) ended = &other;
  }
  return ended;
}

// By the first label that differs. People know a hash by its start.
std::string ReleaseName(const Build& build, const Build& other) {
  constexpr std::size_t kHashDigits = 7;
  for (const Position at : {kVersion, kRevision}) {
    std::string_view value = build.values[at];
    if (value.empty() || value == other.values[at]) continue;
    if (value.size() >= 20 &&
        value.substr(0, 20).find_first_not_of("0123456789abcdef") == value.npos) {
      value = value.substr(0, kHashDigits);
    }
    return fmt::format("{} {}", kLabels[at], value);
  }
  return "";
}

Result<Deploy::Side> SideOf(Querier& querier, Selection selection, const Stint& stint,
                            const Stint& other) {
  const Values& values = stint.build->values;
  for (std::size_t at = 0; at < values.size(); ++at) {
    selection.selector = WithLabel(std::move(selection.selector), kLabels[at], values[at]);
  }
  selection.range = stint.seen;
  // Coarse blocks only bound its start.
  if (const Duration step = stint.build->blocks.at(stint.seen.from).length; step > 5s) {
    Selection first = selection;
    first.range.to = stint.seen.from + step;
    ASSIGN_OR_RETURN(const TimeRange extent, ReadExtent(querier, first));
    if (!extent.empty()) selection.range.from = extent.from;
  }
  return Deploy::Side{ReleaseName(*stint.build, *other.build), selection.selector, selection.range};
}

}  // namespace

Result<std::vector<Deploy>> QueryReleases(Querier& querier, const Selection& selection) {
  // The last day goes by the minute, so that a quick rollback shows in a long range too.
  const TimeRange range = selection.range;
  const Time recent = std::max(range.from, FloorTime(range.to - 24h, 1h));
  std::map<ServiceId, std::map<Values, Blocks>> services;
  RETURN_IF_ERROR(ReadBlocks(querier, selection, {range.from, recent}, services));
  RETURN_IF_ERROR(ReadBlocks(querier, selection, {recent, range.to}, services));
  std::vector<Deploy> deploys;
  for (const auto& [service, series] : services) {
    const std::vector<Build> builds = BuildsOf(series);
    const std::vector<Stint> stints = StintsOf(builds);
    for (std::size_t at = 1; at < stints.size(); ++at) {
      const Stint& next = stints[at];
      const Stint* last = Predecessor(std::span(stints).first(at), next);
      if (last == nullptr) continue;
      Deploy deploy{.kind = next.is_return ? Deploy::Kind::kRollback : Deploy::Kind::kRelease,
                    .service = service,
                    .other_program = last->build->exes != next.build->exes};
      ASSIGN_OR_RETURN(deploy.before, SideOf(querier, selection, *last, next));
      ASSIGN_OR_RETURN(deploy.after, SideOf(querier, selection, next, *last));
      deploy.time = deploy.after.range.from;
      deploys.push_back(std::move(deploy));
    }
  }
  return deploys;
}

}  // namespace pilotlight
