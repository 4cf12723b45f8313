// Own functions that a deploy made costlier: in CPU time, waiting, allocation or disk.

#include <algorithm>

#include "analysis/diff/regression.h"
#include "analysis/units.h"
#include "profile/notes.h"
#include "reports/deploys/warm_side.h"
#include "reports/findings/ranking.h"
#include "reports/findings/search.h"
#include "reports/findings/words.h"

namespace pilotlight {
namespace {

constexpr std::ptrdiff_t kMaxDeploys = 30;  // For each service, the latest.

RegressionRules RulesFor(const ProfileType& type, bool is_default) {
  if (type.name == "offcpu") {
    return {.min_change = 1, .min_per_second = 0.02e9, .drift = 0.12, .needs_traffic = true};
  }
  if (type.unit == "bytes") {
    return {.min_change = 0.5,
            .min_impact = 0.1,
            .min_per_second = type.name == "disk" ? 128.0 * 1024 : 512.0 * 1024,
            .drift = 0.1,
            .needs_traffic = !is_default};
  }
  return {.min_change = 0.15, .min_impact = 0.02, .drift = 0.03};
}

// Threads that do nothing but wait in one place, such as a new timer, delay nobody.
void DropDedicatedThreads(CallPaths& side) {
  std::erase_if(side.paths, [&](const auto& entry) {
    return IsWholeThreads(entry.second.amount() / 1e9 / side.seconds);
  });
}

bool IsOneFunction(const CallPaths& side) {
  const double total = side.amount();
  return std::ranges::any_of(side.paths,
                             [&](const auto& each) { return each.second.amount() > 0.9 * total; });
}

std::string Summarise(const Deploy& deploy, const ProfileType& type, const Regression& grown,
                      double seconds) {
  std::string text = fmt::format("{}since {}", ServicePrefix(deploy.service), deploy.Name());
  if (deploy.kind == Deploy::Kind::kRelease && !deploy.before.release.empty()) {
    text += fmt::format(" (after {})", deploy.before.release);
  }
  text += fmt::format(", {} ", grown.function);
  const std::string extra = RateText(grown.excess / seconds, type);
  if (grown.base_share == 0) return text + fmt::format("adds {} that it did not before", extra);
  text += MoreText(grown.change.value, type);
  text += grown.per_second ? ", unless there is that much more traffic" : " for the same traffic";
  if (type.name != "cpu") return text + fmt::format(", which adds {}", extra);
  return text + fmt::format(": it went from {} to {} of the service's CPU time",
                            PercentText(grown.base_share), PercentText(grown.next_share));
}

class DeployJudge {
 public:
  DeployJudge(const Search& search, const Deploy& deploy, bool is_last)
      : search_(search), deploy_(deploy), is_last_(is_last) {}

  // CPU time must come first, since it tells the traffic.
  Result<> Judge(const ProfileType& type, bool report) {
    ASSIGN_OR_RETURN(auto base, ReadWarmSide(search_.querier, search_.selection.OfType(type.name),
                                             deploy_.before));
    ASSIGN_OR_RETURN(auto next, ReadWarmSide(search_.querier, search_.selection.OfType(type.name),
                                             deploy_.after));
    if (!base || !next) {
      search_.Skip(deploy_.service, "regressions",
                   "the profiles do not say how many samples they hold; compare several a side "
                   "with diff");
      return {};
    }
    const bool is_default = type.name == search_.type.name;
    if (type.name == "cpu") {
      traffic_ = MeasureTraffic(base->paths, next->paths);
      is_other_program_ = deploy_.other_program && !IsSameProgram(base->paths, next->paths);
    }
    if (!report || is_other_program_) return {};
    if (type.name == "offcpu") {
      DropDedicatedThreads(next->paths);
      // A service may not have waited at all before.
      if (base->paths.paths.empty()) AddTrace(next->paths, base->paths);
    }
    RegressionRules rules = RulesFor(type, is_default && !traffic_);
    if (rules.needs_traffic) rules.traffic = traffic_;
    rules.trusts_time = rules.needs_traffic
                            ? type.name == "offcpu"
                            : deploy_.kind != Deploy::Kind::kRestart && IsOneFunction(base->paths);
    const double seconds = next->paths.seconds;
    const Regressions regressions =
        FindGrownFunctions(std::move(base->paths), std::move(next->paths), rules);
    for (const Regression& grown : regressions.found) {
      Finding finding = search_.Start(Finding::Kind::kRegression, next->selection, deploy_.service);
      finding.type = type.name;
      finding.function = grown.function;
      finding.stack = grown.stack;
      finding.range = deploy_.after.range;
      finding.size = grown.impact;
      finding.unit = "share";
      finding.cost =
          CostOf(grown.excess / seconds, type.unit, type.name) * ToSeconds(finding.range.length());
      finding.warm_from = next->selection.range.from;
      finding.base_where = base->selection.selector;
      finding.base_range = base->selection.range;
      finding.summary = Summarise(deploy_, type, grown, seconds);
      search_.results.findings.push_back(std::move(finding));
    }
    if (is_last_ && is_default && regressions.found.empty())
      NoteWeakEvidence(regressions.detectable);
    return {};
  }

 private:
  static void AddTrace(const CallPaths& next, CallPaths& base) {
    const double trace = next.amount() / 1000 / static_cast<double>(base.blocks);
    if (trace > 0) base.paths[{"[none]"}].by_block.assign(base.blocks, trace);
  }

  void NoteWeakEvidence(double detectable) const {
    constexpr double kWorthTelling = 1;
    if (detectable <= kWorthTelling) return;
    search_.Skip(deploy_.service, fmt::format("{} regressions", search_.type.name),
                 "it did too little work before or after its last deploy to show even a large "
                 "function that doubled; look again later");
  }

  const Search& search_;
  const Deploy& deploy_;
  bool is_last_;
  std::optional<Traffic> traffic_;
  bool is_other_program_ = false;
};

}  // namespace

Result<> FindRegressions(const Search& search) {
  ASSIGN_OR_RETURN(const Deploys found,
                   QueryDeploys(search.querier, search.selection, kDeployJudgedFor));
  AddNotes(search.results.notes, found.notes);
  std::vector<ProfileType> types{search.type};
  for (const ProfileType& type : search.querier.types()) {
    const bool suits = type.name == "offcpu" || type.name == "disk" || type.name == "alloc" ||
                       type.name == "alloc_space";
    if (suits && search.every_type && type.name != search.type.name) {
      types.push_back(type);
      search.results.searched.push_back("regressions in " + type.name);
    }
  }
  for (auto deploy = found.deploys.begin(); deploy != found.deploys.end(); ++deploy) {
    search.results.deploys[deploy->service] = deploy->time;
    const auto later = std::count_if(deploy + 1, found.deploys.end(), [&](const Deploy& other) {
      return other.service == deploy->service;
    });
    if (later >= kMaxDeploys) {
      search.Skip(
          deploy->service, "regressions",
          fmt::format("only the last {} deploys were judged; narrow the range", kMaxDeploys));
    }
    if (later >= kMaxDeploys || deploy->after.range.to <= search.selection.range.from) continue;
    DeployJudge judge(search, *deploy, /*is_last=*/later == 0);
    if (search.type.name != "cpu" && search.querier.HasType("cpu")) {
      RETURN_IF_ERROR(judge.Judge(*KnownType("cpu"), /*report=*/false));
    }
    for (const ProfileType& type : types) RETURN_IF_ERROR(judge.Judge(type, /*report=*/true));
  }
  return {};
}

}  // namespace pilotlight
