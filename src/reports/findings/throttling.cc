// Finds services that a cgroup's limit on CPU time keeps from running.

#include "profile/throttling.h"

#include "analysis/units.h"
#include "profile/labels.h"
#include "reports/findings/search.h"

namespace pilotlight {
namespace {

constexpr Duration kStep = 10s;
constexpr Duration kMinLength = 1min;  // Many a program is throttled while it starts.
constexpr double kMinShare = 0.1;

// Each instance is judged by itself, since a little in each of many is harmless.
const std::vector<std::string> kInstance =
    ServiceLabels({measures::kCpuLimitLabel, labels::kHost, labels::kContainer});

struct Throttled {
  TimeRange range = TimeRange::None();
  double nanoseconds = 0;
  std::string limit;
};

// Stretches in which every step, but for single ones, has its share.
std::vector<Throttled> StretchesOf(const Group& instance) {
  std::map<Time, double> steps;
  for (const Profile::Row* row : instance.rows) {
    steps[row->block] += static_cast<double>(row->value.sum);
  }
  std::vector<Throttled> stretches;
  for (const auto& [start, nanoseconds] : steps) {
    if (nanoseconds < kMinShare * static_cast<double>(kStep.count())) continue;
    if (stretches.empty() || start > stretches.back().range.to + kStep) stretches.emplace_back();
    stretches.back().range = stretches.back().range.Hull({start, start + kStep});
    stretches.back().nanoseconds += nanoseconds;
  }
  return stretches;
}

Result<> Report(const Search& search, const ServiceId& service, const Throttled& worst) {
  const Selection evidence = search.Around(service, worst.range);
  Finding finding = search.Start(Finding::Kind::kThrottling, evidence, service);
  finding.size = {worst.nanoseconds, worst.nanoseconds, worst.nanoseconds};
  finding.summary = fmt::format(
      "{}its limit of {} cores held it back for {} in {}", ServicePrefix(service), worst.limit,
      FormatAmount(worst.nanoseconds, "nanoseconds"), FormatDuration(worst.range.length()));
  ASSIGN_OR_RETURN(const Profile cpu, search.querier.MergeFunctions(evidence));
  if (const Blames blames = BlameFunctions(cpu, evidence.own); !blames.empty()) {
    const auto& [function, blame] = MostBlamed(blames);
    finding.function = function;
    finding.stack = blame.heaviest_stack;
    finding.summary += fmt::format("; {} takes the most CPU time ({:.0f}%)", function,
                                   100 * blame.amount / static_cast<double>(cpu.Total().sum));
  }
  search.results.findings.push_back(std::move(finding));
  return {};
}

}  // namespace

Result<> FindThrottling(const Search& search) {
  if (!search.querier.HasType(measures::kThrottledTime)) return {};
  Selection throttled = OfProcesses(search.selection, measures::kThrottledTime);
  const TimeRange latest = search.Latest(24h, "limits on CPU time");
  throttled.range = search.Widened(latest, kMinLength);
  ASSIGN_OR_RETURN(
      const Profile totals,
      search.querier.Totals(throttled, {.step = kStep, .labels = kInstance, .spread = true}));
  std::map<ServiceId, Throttled> worst;
  for (const auto& [values, instance] : GroupRows(totals, kInstance)) {
    for (Throttled& stretch : StretchesOf(instance)) {
      stretch.range = stretch.range.Intersect(throttled.range);
      stretch.limit = values[2];
      if (stretch.range.length() < kMinLength || stretch.range.Intersect(latest).empty()) continue;
      Throttled& known = worst[ServiceId::Of(values)];
      if (stretch.nanoseconds > known.nanoseconds) known = std::move(stretch);
    }
  }
  for (const auto& [service, stretch] : worst) RETURN_IF_ERROR(Report(search, service, stretch));
  return {};
}

}  // namespace pilotlight
