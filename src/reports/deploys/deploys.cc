#include "reports/deploys/deploys.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "analysis/restarts.h"
#include "base/text.h"
#include "profile/labels.h"
#include "query/processes.h"
#include "query/services.h"
#include "query/with_label.h"
#include "reports/deploys/releases.h"

namespace pilotlight {
namespace {

constexpr Duration kLongestSide = 6h;  // Further from a deploy, traffic has changed too.
constexpr Duration kBaseBeforeRange = 1h;
constexpr Duration kLongestRestartSearch = 24h;  // It reads single samples.

Result<Selector> OnHosts(Selector where, const Restart& restart,
                         std::span<const ProcessLife> processes) {
  const auto restarted = [&](const ProcessLife& process) {
    return std::ranges::count(restart.hosts, process.host) != 0;
  };
  if (std::ranges::all_of(processes, restarted)) return where;
  if (restart.hosts.size() == 1)
    return WithLabel(std::move(where), labels::kHost, restart.hosts[0]);
  std::vector<std::string> hosts(restart.hosts.size());
  std::ranges::transform(restart.hosts, hosts.begin(),
                         [](const std::string& host) { return RE2::QuoteMeta(host); });
  ASSIGN_OR_RETURN(where.matchers.emplace_back(Matcher::Equal("", "")),
                   Matcher::Make(labels::kHost, Matcher::Op::kMatch, JoinText(hosts, "|")));
  return where;
}

// A restart that brought a release is that release. Any other ends the sides that it falls into.
bool JoinsRelease(const Deploy& restart, std::span<Deploy> releases) {
  const TimeRange between{restart.before.range.to, restart.after.range.from};
  for (const Deploy& release : releases) {
    if (release.service != restart.service) continue;
    const Duration slack = std::min<Duration>(
        1min, std::min(restart.before.range.length(), restart.after.range.length()) / 2);
    // Until the last of the old release is gone, hosts are still restarting into the new.
    const TimeRange rollout{release.time - slack,
                            std::max(release.time, release.before.range.to) + slack};
    if (between.to >= rollout.from && between.from <= rollout.to) return true;
  }
  return false;
}

Result<> AddRestarts(Querier& querier, const Selection& selection, std::vector<Deploy>& deploys) {
  const std::size_t releases = deploys.size();
  ASSIGN_OR_RETURN(const std::set<ServiceId> services,
                   ReadServicesWithNewProcesses(querier, selection));
  for (const ServiceId& service : services) {
    Selection own = selection;
    own.selector = WithService(own.selector, service);
    ASSIGN_OR_RETURN(const std::vector<ProcessLife> processes, ReadProcesses(querier, own));
    for (const Restart& restart : FindRestarts(processes)) {
      ASSIGN_OR_RETURN(const Selector where, OnHosts(own.selector, restart, processes));
      Deploy deploy{.service = service,
                    .time = restart.before.to,
                    .before = {"", where, restart.before},
                    .after = {"", where, restart.after}};
      if (restart.hosts.size() == 1) deploy.time = restart.after.from;
      if (!JoinsRelease(deploy, std::span(deploys).first(releases))) {
        deploys.push_back(std::move(deploy));
      }
    }
  }
  return {};
}

// A side holds one version of the code, so it ends at the service's next restart of all hosts.
void TrimSides(std::vector<Deploy>& deploys) {
  for (Deploy& deploy : deploys) {
    TimeRange& before = deploy.before.range;
    TimeRange& after = deploy.after.range;
    for (const Deploy& other : deploys) {
      if (deploy.kind == Deploy::Kind::kRestart || other.kind != Deploy::Kind::kRestart ||
          other.service != deploy.service || other.after.where.Mentions(labels::kHost)) {
        continue;
      }
      if (other.time < deploy.time && before.Contains(other.time)) before.from = other.time;
      if (other.time > deploy.time) after.to = std::min(after.to, other.time);
    }
    before.to = std::min(before.to, deploy.time + kLongestSide);
    before.from = std::max(before.from, before.to - kLongestSide);
    after.to = std::min(after.to, after.from + kLongestSide);
  }
}

}  // namespace

std::string Deploy::Name() const {
  const std::string clock = FormatRfc3339(FloorTime(time, 1s)).substr(11, 8) + " UTC";
  if (kind == Kind::kRestart) return "the restart at " + clock;
  if (kind == Kind::kRollback) {
    return after.release.empty() ? "the rollback at " + clock : "the rollback to " + after.release;
  }
  return after.release.empty() ? "the deploy at " + clock : after.release;
}

Result<Deploys> QueryDeploys(Querier& querier, const Selection& selection, Duration earlier) {
  Deploys found;
  TimeRange all = querier.range();
  if (!all.empty()) all.from = FloorTime(all.from, 1ms);
  TimeRange wanted = all.Intersect(selection.range);
  if (wanted.empty()) return found;
  wanted.from -= earlier;
  ASSIGN_OR_RETURN(const ProfileType chosen, querier.TypeOf(selection));
  Selection read = selection.OfType(querier.HasType("cpu") ? "cpu" : chosen.name);
  read.while_observed = true;
  read.range = all.Intersect({FloorTime(wanted.from - kBaseBeforeRange, 1min), wanted.to});
  ASSIGN_OR_RETURN(found.deploys, QueryReleases(querier, read));
  if (read.range.length() > kLongestRestartSearch + kBaseBeforeRange + earlier + 1min) {
    read.range.from = read.range.to - kLongestRestartSearch - kBaseBeforeRange;
    found.notes.emplace_back(
        "restarts that changed no label were sought in the last day of the range; end it earlier "
        "to look further back");
  }
  RETURN_IF_ERROR(AddRestarts(querier, read, found.deploys));
  TrimSides(found.deploys);
  std::erase_if(found.deploys, [&](const Deploy& deploy) {
    return deploy.time < wanted.from || deploy.before.range.empty() || deploy.after.range.empty();
  });
  std::ranges::stable_sort(found.deploys, {}, &Deploy::time);
  return found;
}

}  // namespace pilotlight
