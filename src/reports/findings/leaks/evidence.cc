#include "reports/findings/leaks/evidence.h"

#include <algorithm>

#include "profile/labels.h"
#include "profile/measures.h"
#include "profile/memory_types.h"
#include "query/measures.h"

namespace pilotlight::leaks {
namespace {

using Role = Gauge::Role;
using Path = GaugeHistory::Path;

constexpr double kMiB = 1 << 20;
// Stacks that add up to less of a process's growth than this leave another leak unexplained.
constexpr double kExplainingShare = 0.25;
// What a task may hold on to, with its stack and buffers, and the part that one function may have.
constexpr double kBytesPerTask = 16 << 10;
constexpr double kBytesPerTaskAndFunction = 4 << 10;
// A JVM touches new pages until its heap has reached its working size, which takes minutes.
constexpr Duration kJvmProbation = 1h;
// V8's young generation grows by as much under load.
constexpr double kV8WarmUpBytes = 32 * kMiB;

double RateOf(std::span<const Leak> leaks) {
  double sum = 0;
  for (const Leak& leak : leaks) sum += leak.per_second.value;
  return sum;
}

bool Calls(const Leak& leak, const std::string& function) {
  return std::ranges::count(leak.stack, function) != 0;
}

// What a function keeps is often built by those that it calls, and what has no stack is most likely
// more of the largest leak.
void JoinRelated(std::vector<Leak>& leaks) {
  std::ranges::stable_sort(leaks, {}, [](const Leak& leak) {
    return std::pair(leak.function.empty(), -leak.per_second.value);
  });
  std::vector<Leak> joined;
  for (Leak& leak : leaks) {
    const auto larger = std::ranges::find_if(joined, [&](const Leak& other) {
      if (leak.function.empty()) {
        return other.per_second.value > kExplainingShare * leak.per_second.value;
      }
      return other.gauge.type == leak.gauge.type &&
             (Calls(other, leak.function) || Calls(leak, other.function));
    });
    if (larger == joined.end()) {
      joined.push_back(std::move(leak));
      continue;
    }
    Estimate& rate = larger->per_second;
    const Estimate& more = leak.per_second;
    rate = {rate.value + more.value, rate.low + more.low, rate.high + more.high};
  }
  leaks = std::move(joined);
}

class Judge {
 public:
  Judge(const Search& search, std::span<const Gauge> gauges, const LabelValues& process,
        TimeRange horizon, bool was_killed)
      : search_(search),
        gauges_(gauges),
        process_(process),
        horizon_(horizon),
        probation_(was_killed ? kShortProbation : kProbation) {}

  Result<Verdict> Run() {
    RETURN_IF_ERROR(ReadLanguage());
    ASSIGN_OR_RETURN(const std::vector<Leak> total, LeaksInTotals());
    ASSIGN_OR_RETURN(const bool is_final, IsFinal());
    ASSIGN_OR_RETURN(std::vector<Leak> memory,
                     LeaksIn(Role::kStacks, is_final ? kShortProbation : probation_));
    // A vector's last doubling may be too long ago to stand by itself.
    if (!total.empty() && RateOf(memory) < 0.75 * RateOf(total) && !is_final) {
      ASSIGN_OR_RETURN(memory, LeaksIn(Role::kStacks, probation_ / 3));
    }
    if (RateOf(memory) < kExplainingShare * RateOf(total)) {
      std::erase_if(memory, [](const Leak& leak) { return leak.function.empty(); });
      memory.push_back(total.front());
    } else if (memory.size() == 1 && !total.empty() &&
               memory.front().per_second.Contains(RateOf(total))) {
      memory.front().per_second = total.front().per_second;  // It is not sampled.
    }

    ASSIGN_OR_RETURN(verdict_.leaks, LeaksIn(Role::kTasks, probation_));
    std::erase_if(memory, [this](const Leak& leak) { return IsHeldByLeakedTasks(leak); });
    std::ranges::move(memory, std::back_inserter(verdict_.leaks));
    if (!verdict_.leaks.empty()) verdict_.growing.clear();
    return std::move(verdict_);
  }

 private:
  Result<> ReadLanguage() {
    if (!search_.querier.HasType(measures::kRuntimeSamples)) return {};
    const Selection samples =
        search_.Around(ProcessLabels(), process_, horizon_).OfType(measures::kRuntimeSamples);
    ASSIGN_OR_RETURN(LabelValueSets labels, search_.querier.Labels(samples));
    for (const std::string& name : labels["runtime"]) {
      if (name.starts_with("CPython")) language_ = Language::kPython;
      if (name.starts_with("Go")) language_ = Language::kGo;
      if (name.starts_with("HotSpot")) language_ = Language::kJava;
      if (name.starts_with("Node") || name == "V8") language_ = Language::kJavaScript;
    }
    if (labels[std::string(labels::kExe)].contains("java")) language_ = Language::kJava;
    return {};
  }

  // Whether the data is a recording or a file, which somebody made to answer this question, and
  // to which no more will be added.
  Result<bool> IsFinal() const {
    const Selection process = search_.Around(ProcessLabels(), process_, horizon_);
    ASSIGN_OR_RETURN(const auto counted,
                     SplitMeasure(search_.querier, process, measures::kCounter, {}));
    // A server's store may hold a recording besides what it captured.
    if (counted && counted->range.length() > search_.querier.range().length() / 2) return true;
    ASSIGN_OR_RETURN(LabelValueSets labels, search_.querier.Labels(process.OfType("")));
    const std::set<std::string>& sources = labels[std::string(labels::kSource)];
    return !sources.contains("capture") && !sources.contains("push");
  }

  // The resident size of a process with a collector grows until its heap has reached its working
  // size, so it counts only where it has outgrown anything that the heap could need.
  Result<std::vector<Leak>> LeaksInTotals() {
    ASSIGN_OR_RETURN(std::vector<Leak> leaks, LeaksIn(Role::kLiveHeap, probation_));
    if (!leaks.empty()) return leaks;
    ASSIGN_OR_RETURN(const auto live,
                     ReadLast(search_, memory_types::kLiveHeap, process_, horizon_));
    const bool is_jvm = language_ == Language::kJava;
    if (!live && !is_jvm && language_ != Language::kGo) {
      ASSIGN_OR_RETURN(leaks, LeaksIn(Role::kResident, probation_));
      const auto is_warm_up = [](const Leak& leak) {
        return leak.per_second.value * ToSeconds(leak.range.length()) < kV8WarmUpBytes;
      };
      if (language_ == Language::kJavaScript) std::erase_if(leaks, is_warm_up);
      return leaks;
    }

    const std::string growing = verdict_.growing;
    ASSIGN_OR_RETURN(leaks, LeaksIn(Role::kResident, probation_));
    verdict_.growing = growing;
    if (leaks.empty() || leaks.front().range.length() >= kJvmProbation) return leaks;
    ASSIGN_OR_RETURN(const auto limit,
                     ReadLast(search_, memory_types::kHeapLimit, process_, horizon_));
    const bool has_bound = is_jvm ? limit.has_value() : live.has_value();
    const double most =
        std::max(1.25 * limit.value_or(0), is_jvm ? 0 : 4 * live.value_or(0)) + 256 * kMiB;
    if (has_bound && leaks.front().held > most) return leaks;
    verdict_.unsearched =
        live ? "resident memory is growing, but that may be the heap reaching its working size; a "
               "leak outside the heap counts once it has outgrown the heap or lasted for an hour"
             : "resident memory is growing, but that may be the heap reaching its working size, "
               "and no garbage collection has been seen yet; ask again after a few";
    return std::vector<Leak>();
  }

  // From the first gauge of that role that shows any. Capture and an SDK may both have one.
  Result<std::vector<Leak>> LeaksIn(Role role, Duration probation) {
    for (const Gauge& gauge : gauges_) {
      if (gauge.role != role) continue;
      auto known = histories_.find(gauge.type.name);
      if (known == histories_.end()) {
        const bool with_stacks = role == Role::kStacks || role == Role::kTasks;
        ASSIGN_OR_RETURN(
            GaugeHistory history,
            GaugeHistory::Read(search_.querier, SelectGauge(search_, gauge, process_, horizon_),
                               with_stacks));
        known = histories_.emplace(gauge.type.name, std::move(history)).first;
      }
      std::vector<Leak> leaks = LeaksByFunction(gauge, known->second, gauge.Rule(probation));
      JoinRelated(leaks);
      if (!leaks.empty()) return leaks;
    }
    return std::vector<Leak>();
  }

  std::vector<Leak> LeaksByFunction(const Gauge& gauge, const GaugeHistory& history,
                                    const GrowthRule& rule) {
    std::map<std::string, std::vector<const Path*>> by_function;
    for (const Path& path : history.paths()) by_function[path.function].push_back(&path);
    std::vector<Leak> leaks;
    for (const auto& [function, all] : by_function) {
      // A wrapper around malloc may leak on one path of many; a function may leak a little on each.
      std::vector<const Path*> leaking = all;
      std::erase_if(leaking, [&](const Path* path) {
        return !FindSteadyGrowth(history.Sum({&path, 1}), rule);
      });
      const auto of_paths = FindSteadyGrowth(history.Sum(leaking), rule);
      const std::vector<Level> levels = history.Sum(all);
      const auto of_all = FindSteadyGrowth(levels, rule);
      const bool all_says_more =
          of_all && (!of_paths || of_all->per_second.low > of_paths->per_second.value);
      const auto& growth = all_says_more ? of_all : of_paths;
      if (!growth) {
        if (IsStillGrowing(levels, 4 * rule.min_amount)) verdict_.growing = gauge.type.name;
        continue;
      }
      const Path* heaviest = std::ranges::max(leaking.empty() ? all : leaking, {}, &Path::weight);
      leaks.push_back({.process = process_,
                       .gauge = gauge,
                       .language = language_,
                       .function = function,
                       .stack = function.empty() ? std::vector<std::string>() : heaviest->stack,
                       .range = {history.At(growth->from_seconds), history.life().to},
                       .per_second = history.has_counts() ? growth->per_second
                                                          : Estimate{growth->per_second.value},
                       .held = history.Total().back().amount});
    }
    return leaks;
  }

  bool IsHeldByLeakedTasks(const Leak& memory) const {
    const double most = memory.function.empty() ? kBytesPerTask : kBytesPerTaskAndFunction;
    return std::ranges::any_of(verdict_.leaks, [&](const Leak& tasks) {
      return Calls(tasks, memory.function) ||
             memory.per_second.value < most * tasks.per_second.value;
    });
  }

  const Search& search_;
  std::span<const Gauge> gauges_;
  const LabelValues& process_;
  TimeRange horizon_;
  Duration probation_;
  Language language_ = Language::kNative;
  std::map<std::string, GaugeHistory> histories_;  // By type.
  Verdict verdict_;
};

}  // namespace

Result<std::optional<double>> ReadLast(const Search& search, std::string_view type,
                                       const LabelValues& process, TimeRange range) {
  if (!search.querier.HasType(type)) return std::nullopt;
  Selection selection = search.Around(ProcessLabels(), process, range).OfType(type);
  ASSIGN_OR_RETURN(const Profile whole, search.querier.Totals(selection, {.coverage = true}));
  if (whole.covered.empty()) return std::nullopt;
  selection.range = range.Intersect({whole.covered.back().to - 1s, whole.covered.back().to});
  ASSIGN_OR_RETURN(const Profile last, search.querier.Totals(selection));
  return InUnit(last.Total().sum, last.type);
}

Result<Verdict> JudgeProcess(const Search& search, std::span<const Gauge> gauges,
                             const LabelValues& process, TimeRange horizon, bool was_killed) {
  return Judge(search, gauges, process, horizon, was_killed).Run();
}

}  // namespace pilotlight::leaks
