// Stacks whose live bytes keep growing, within the life of one process.

#include <algorithm>
#include <set>

#include "analysis/routines.h"
#include "analysis/statistics/steady_growth.h"
#include "analysis/units.h"
#include "profile/labels.h"
#include "query/steps.h"
#include "reports/findings/search.h"

namespace pilotlight {
namespace {

constexpr Duration kLongestSearch = 24h;
constexpr Duration kShortestLife = 5s;
constexpr std::size_t kLevels = 40;
constexpr std::size_t kMaxProcesses = 200;
constexpr double kMinGrowthBytes = 1 << 20;

const std::vector<std::string> kProcessLabels{
    std::string(labels::kService), std::string(labels::kHost), std::string(labels::kPid)};

// The live bytes of one process, in the time blocks that it lived through.
class HeapHistory {
 public:
  HeapHistory(const Profile& profile, TimeRange life) : profile_(profile), start_(life.from) {
    std::set<Time> whole;
    for (const Profile::Row& row : profile.rows) {
      if (row.block >= life.from && row.block + profile.step <= life.to) whole.insert(row.block);
    }
    blocks_.assign(whole.begin(), whole.end());
  }

  std::optional<SteadyGrowth> GrowthOf(std::span<const Profile::Row* const> rows) const {
    std::vector<Level> levels;
    levels.reserve(blocks_.size());
    for (const Time block : blocks_)
      levels.push_back({ToSeconds(block + profile_.step / 2 - start_)});
    const double to_bytes = InUnit(1, profile_.type);
    bool counted = true;
    for (const Profile::Row* row : rows) {
      const auto block = std::ranges::lower_bound(blocks_, row->block);
      if (block == blocks_.end() || *block != row->block) continue;
      Level& level = levels[block - blocks_.begin()];
      level.amount += static_cast<double>(row->value.sum) * to_bytes;
      counted &= row->value.has_counts();
      if (row->value.has_counts()) level.variance += row->value.variance * to_bytes * to_bytes;
    }
    std::optional<SteadyGrowth> growth = FindSteadyGrowth(levels, kMinGrowthBytes);
    if (growth && !counted) growth->per_second = {growth->per_second.value};
    return growth;
  }

  Time At(double seconds) const {
    return start_ +
           std::chrono::round<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
  }

 private:
  const Profile& profile_;
  Time start_;
  std::vector<Time> blocks_;
};

using Rows = std::vector<const Profile::Row*>;

// By the function that asked for the memory, then by how that was called.
std::map<std::string, std::map<std::vector<std::uint32_t>, Rows>> RowsByCaller(
    const Profile& profile) {
  StackReader reader(profile.dictionary);
  CallerFinder callers(profile.dictionary);
  std::map<std::string, std::map<std::vector<std::uint32_t>, Rows>> grouped;
  std::vector<Rows*> rows_of(profile.dictionary.stack_count());
  for (const Profile::Row& row : profile.rows) {
    Rows*& rows = rows_of[Index(row.stack)];
    if (rows == nullptr) {
      const std::span<const Call> calls = callers.Strip(reader.Read(row.stack));
      std::vector<std::uint32_t> path;
      for (const Call& call : calls) path.push_back(call.function);
      rows = &grouped[std::string(calls.back().name)][path];
    }
    rows->push_back(&row);
  }
  return grouped;
}

Result<std::vector<Finding>> LeaksOf(const Search& search, const LabelValues& process,
                                     TimeRange life) {
  const Selection evidence = search.Narrow(kProcessLabels, process, life);
  ASSIGN_OR_RETURN(const Profile heap, search.querier.MergeFunctions(
                                           evidence, {.step = RoundStep(life.length(), kLevels)}));
  const HeapHistory history(heap, evidence.range);
  std::vector<Finding> leaks;
  for (const auto& [function, paths] : RowsByCaller(heap)) {
    // A wrapper around malloc may leak on one path of many; a function may leak a little on each.
    Rows all;
    Rows leaking;
    for (const auto& [path, rows] : paths) {
      all.insert(all.end(), rows.begin(), rows.end());
      if (history.GrowthOf(rows)) leaking.insert(leaking.end(), rows.begin(), rows.end());
    }
    const std::optional<SteadyGrowth> of_paths = history.GrowthOf(leaking);
    const std::optional<SteadyGrowth> of_all = history.GrowthOf(all);
    const bool all_says_more =
        of_all && (!of_paths || of_all->per_second.low > of_paths->per_second.value);
    const std::optional<SteadyGrowth>& growth = all_says_more ? of_all : of_paths;
    if (!growth) continue;
    Finding leak = search.Start(Finding::Kind::kLeak, evidence, process[0]);
    leak.function = function;
    leak.stack = MostBlamed(BlameFunctions(heap, leaking.empty() ? all : leaking, evidence.own))
                     .second.heaviest_stack;
    leak.range = {history.At(growth->from_seconds), history.At(growth->to_seconds)};
    leak.size = growth->per_second;
    leak.unit = "bytes/second";
    leaks.push_back(std::move(leak));
  }
  return leaks;
}

std::string Summarise(const Finding& leak, std::size_t processes) {
  const auto bytes = [](double amount) { return FormatAmount(amount, "bytes"); };
  std::string summary =
      fmt::format("{}memory allocated in {} keeps growing, by {}/s", ServicePrefix(leak.service),
                  leak.function, bytes(leak.size.value));
  if (leak.size.has_interval() && bytes(leak.size.low) != bytes(leak.size.high))
    summary += fmt::format(" ({} to {})", bytes(leak.size.low), bytes(leak.size.high));
  summary += fmt::format(" for {}", FormatDuration(leak.range.length()));
  if (processes > 1) summary += fmt::format(", in the worst of {} processes", processes);
  return summary;
}

}  // namespace

Result<> FindLeaks(const Search& search) {
  const Selection recent = search.Narrow({}, {}, search.Latest(kLongestSearch, "leaks"));
  const Split split{.step = RoundStep(recent.range.length(), 500), .labels = kProcessLabels};
  ASSIGN_OR_RETURN(const Profile totals, search.querier.Totals(recent.Unfiltered(), split));
  std::vector<std::tuple<Int128, LabelValues, TimeRange>> processes;
  for (const auto& [process, group] : GroupRows(totals, kProcessLabels)) {
    if (group.seen.length() >= kShortestLife)
      processes.emplace_back(group.value.sum, process, group.seen);
  }
  std::ranges::stable_sort(processes, {}, [](const auto& each) { return -std::get<0>(each); });
  if (processes.size() > kMaxProcesses) {
    processes.resize(kMaxProcesses);
    search.results.notes.push_back(fmt::format(
        "leaks were sought in the {} largest processes; select a service or host for the others",
        kMaxProcesses));
  }

  // One leak shows in every process that runs the code.
  std::map<std::pair<std::string, std::string>, std::vector<Finding>> by_function;
  for (const auto& [size, process, life] : processes) {
    ASSIGN_OR_RETURN(std::vector<Finding> leaks, LeaksOf(search, process, life));
    for (Finding& leak : leaks) {
      auto& same = by_function[{leak.service, leak.function}];
      same.push_back(std::move(leak));
    }
  }
  for (auto& [key, leaks] : by_function) {
    Finding& worst =
        *std::ranges::max_element(leaks, {}, [](const Finding& leak) { return leak.size.value; });
    worst.summary = Summarise(worst, leaks.size());
    search.results.findings.push_back(std::move(worst));
  }
  return {};
}

}  // namespace pilotlight
