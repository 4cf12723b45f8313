// Requests that keep waiting long for one thing: a backend, a pool, another thread's result.

#include <algorithm>
#include <set>

#include "analysis/statistics/intervals.h"
#include "analysis/units.h"
#include "profile/long_wait.h"
#include "profile/task_slot.h"
#include "query/steps.h"
#include "reports/findings/episodes.h"
#include "reports/findings/long_waits.h"
#include "reports/findings/windows.h"
#include "reports/findings/words.h"

namespace pilotlight {
namespace {

constexpr Duration kMinLength = 15s;
constexpr std::size_t kMaxEpisodes = 10;  // For each thing that is waited for.
constexpr double kMinThreads = 1.2;       // One may be a long poll.
// A task's single waits are not seen. So many times its CPU time is more than a database takes.
constexpr double kMinTasksPerCore = 100;

enum Position { kService, kNamespace, kWait, kPeer };
const std::vector<std::string> kLabels = ServiceLabels({"wait", "peer"});

bool IsCrowded(const LabelValues&, const Stretch& stretch) {
  return stretch.seconds >= ToSeconds(kMinLength) && stretch.steadiness >= 0.75 &&
         stretch.threads >= std::max(kMinThreads, 3 * stretch.cores);
}

// The waits of one function in one episode.
struct Site {
  std::vector<const Profile::Row*> rows;
  Value waited;
  double of_tasks = 0;
  double slow = 0;     // In waits of a tenth of a second or more.
  double endless = 0;  // In waits that began before, or lasted several batches.
  Series series;
};

// The same number of waiters all the time are subscribers or long polls.
bool IsConstant(const Series& series, TimeRange range, Duration step) {
  std::vector<double> waiters;
  for (const auto& [time, use] : series) {
    if (time >= range.from && time + step <= range.to) waiters.push_back(use.amount / step.count());
  }
  std::ranges::sort(waiters);
  if (waiters.size() < 2) return true;
  const double low = waiters[waiters.size() / 5];
  const double high = waiters[waiters.size() - 1 - waiters.size() / 5];
  return IsWholeThreads(low) && high - low < 0.02 * low;
}

// Leaves out the functions that are in `reported`, and adds the others to it.
Result<> Report(const Search& search, const LabelValues& values, TimeRange episode,
                std::set<std::string, std::less<>>& reported) {
  const Selection evidence = search.Narrow(kLabels, values, episode);
  const Duration step = std::max<Duration>(5s, RoundStep(episode.length(), 60));
  const Split split{
      .step = step, .labels = {"waiter", std::string(long_wait::kLabel)}, .spread = true};
  ASSIGN_OR_RETURN(const Profile waits, search.querier.MergeFunctions(evidence, split));
  const std::vector<std::string> functions = BlamedFunctions(waits, evidence.own);
  std::map<std::string_view, Site> sites;
  for (const Profile::Row& row : waits.rows) {
    if (functions[Index(row.stack)].empty() ||
        MayBeRest(values[kWait], waits.dictionary[row.stack].cut))
      continue;
    Site& site = sites[functions[Index(row.stack)]];
    const auto amount = static_cast<double>(row.value.sum);
    const std::string_view length = waits.dictionary.LabelValue(row.labels, long_wait::kLabel);
    site.rows.push_back(&row);
    site.waited += row.value;
    if (waits.dictionary.LabelValue(row.labels, "waiter") == "task") site.of_tasks += amount;
    if (!length.empty()) site.slow += amount;
    if (length == long_wait::kContinued || length == long_wait::kStanding) site.endless += amount;
    AddRow(waits, row, site.series);
  }
  ASSIGN_OR_RETURN(const auto cpu, ReadCpuSeries(search.querier, evidence, step));
  const auto nanos = static_cast<double>(episode.length().count());
  const double cores = cpu.empty() ? 0 : AmountIn(cpu.begin()->second, {}) / nanos;
  for (const auto& [function, site] : sites) {
    const auto waited = static_cast<double>(site.waited.sum);
    const double threads = waited / nanos;
    const bool are_tasks = site.of_tasks > waited / 2;
    const bool is_slow = site.endless < 0.9 * waited &&
                         (are_tasks ? threads >= kMinTasksPerCore * cores && cores >= 0.003
                                    : site.slow > waited / 2);
    const bool may_be_polls = are_tasks || site.endless > waited / 10;
    if (threads < kMinThreads || !is_slow ||
        (may_be_polls && IsConstant(site.series, episode, step)) ||
        !reported.emplace(function).second) {
      continue;
    }
    Finding finding = search.Start(Finding::Kind::kWait, evidence, ServiceId::Of(values));
    finding.function = function;
    finding.stack =
        MostBlamed(BlameFunctions(waits, site.rows, evidence.own)).second.heaviest_stack;
    finding.size = EstimateAmount(site.waited);
    const std::string awaited = AwaitedText(values[kWait], values[kPeer]);
    finding.summary = fmt::format(
        "{}{} on average waited in {}{}, which is {} as long as the service ran on a CPU",
        ServicePrefix(finding.service), ThreadsText(threads, are_tasks), function,
        awaited.empty() ? "" : " for " + awaited, TimesText(threads / std::max(cores, 1e-3)));
    search.results.findings.push_back(std::move(finding));
  }
  return {};
}

}  // namespace

Result<> FindSlowWaits(const Search& search) {
  Search narrow = search;
  ASSIGN_OR_RETURN(const Matcher delays,
                   Matcher::Make("wait", Matcher::Op::kNotMatch, "idle|sleep|"));
  narrow.selection.selector.matchers.push_back(delays);
  narrow.selection.selector.matchers.push_back(Matcher::NotEqual("peer", "client"));
  narrow.selection.selector.matchers.push_back(Matcher::Equal(kBackgroundLabel, ""));
  ASSIGN_OR_RETURN(const auto episodes, FindEpisodes(narrow, kLabels, IsCrowded));
  for (const auto& [values, moments] : episodes) {
    std::vector<TimeRange> longest_first(moments.ranges().begin(), moments.ranges().end());
    std::ranges::stable_sort(longest_first, std::greater(), &TimeRange::length);
    longest_first.resize(std::min(longest_first.size(), kMaxEpisodes));
    std::set<std::string, std::less<>> reported;
    for (const TimeRange episode : longest_first) {
      if (episode.length() >= kMinLength)
        RETURN_IF_ERROR(Report(narrow, values, episode, reported));
    }
  }
  return {};
}

}  // namespace pilotlight
