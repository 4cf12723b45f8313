// Locks for which threads spend a real part of their time waiting.

#include <algorithm>

#include "analysis/statistics/intervals.h"
#include "analysis/units.h"
#include "profile/labels.h"
#include "reports/findings/search.h"

namespace pilotlight {
namespace {

constexpr double kMinThreadsWaiting = 0.05;  // On average.
constexpr double kMinWaitingNanos = 100e6;
constexpr std::size_t kMaxLocks = 5;

Result<> NameHolder(const Search& search, Selection evidence, Finding& finding) {
  evidence.type = "lock_blame";
  if (!search.querier.HasType(evidence.type)) return {};
  // The filter picks waiters; whoever they waited for belongs to the answer.
  ASSIGN_OR_RETURN(const Profile blamed,
                   search.querier.Merge(evidence.Unfiltered(), {.by_function = true}));
  const Blames holders = BlameFunctions(blamed, Blamed::kCaller);
  if (holders.empty()) return {};
  finding.holder = MostBlamed(holders).first;
  finding.holder_stack = MostBlamed(holders).second.heaviest_stack;
  return {};
}

}  // namespace

Result<> FindContention(const Search& search) {
  const std::vector<std::string> names{std::string(labels::kService), "lock"};
  ASSIGN_OR_RETURN(const Profile waits,
                   search.querier.MergeFunctions(search.selection, {.labels = names}));
  const std::map<LabelValues, Group> locks = GroupRows(waits, names);
  const auto elapsed = static_cast<double>(waits.range.length().count());
  std::vector<const std::pair<const LabelValues, Group>*> contended;
  for (const auto& lock : locks) {
    const double waited = InUnit(lock.second.value.sum, waits.type);
    if (waited >= std::max(kMinWaitingNanos, kMinThreadsWaiting * elapsed))
      contended.push_back(&lock);
  }
  std::ranges::stable_sort(contended, {}, [](const auto* lock) { return -lock->second.value.sum; });
  contended.resize(std::min(contended.size(), kMaxLocks));

  for (const auto* lock : contended) {
    const auto& [values, group] = *lock;
    const Selection evidence = search.Narrow(names, values, waits.range);
    Finding finding = search.Start(Finding::Kind::kContention, evidence, values[0]);
    const Blames waiters = BlameFunctions(waits, group.rows, Blamed::kCaller);
    finding.function = MostBlamed(waiters).first;
    finding.stack = MostBlamed(waiters).second.heaviest_stack;
    finding.size = EstimateAmount(group.value).Times(InUnit(1, waits.type));
    finding.lock = values[1];
    RETURN_IF_ERROR(NameHolder(search, evidence, finding));
    finding.summary = fmt::format(
        "{}threads waited {} in {} for {}, most of all in {}{}", ServicePrefix(finding.service),
        FormatAmount(finding.size.value, finding.unit), FormatDuration(waits.range.length()),
        finding.lock.empty() ? "locks" : "lock " + finding.lock, finding.function,
        finding.holder.empty() ? "" : fmt::format(", while {} held it", finding.holder));
    search.results.findings.push_back(std::move(finding));
  }
  return {};
}

}  // namespace pilotlight
