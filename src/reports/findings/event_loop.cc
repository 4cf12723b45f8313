// Event loops that one callback keeps from turning, by computing or by a blocking call.

#include "reports/findings/event_loop.h"

#include <algorithm>
#include <set>

#include "analysis/units.h"
#include "profile/blocked_loop.h"
#include "profile/labels.h"
#include "reports/findings/startup.h"

namespace pilotlight {
namespace {

// A function has to take this much of one turn, or the lesser amount of several.
constexpr Duration kLongOnce = 500ms;
constexpr Duration kLongRepeatedly = 150ms;
constexpr std::size_t kRepeats = 3;
constexpr double kMinRepeatedShare = 0.05;  // Of the time from the first of those to the last.
constexpr double kDominant = 0.6;
constexpr std::size_t kMaxJudged = 16;  // For each service.

enum Position { kService, kNamespace, kHost, kPid, kTid };
const std::vector<std::string> kNames = ServiceLabels({labels::kHost, labels::kPid, labels::kTid});

struct Turn {
  LabelValues labels;
  TimeRange range;
};

struct Culprit {
  std::string function;
  std::vector<std::string> stack;
  Duration time{};
  bool computes = false;
  TimeRange turn;
};

Result<std::map<ServiceId, std::vector<Turn>>> ReadTurns(const Search& search) {
  ASSIGN_OR_RETURN(const Batch parts,
                   search.ReadSamples(OfProcesses(search.selection, measures::kBlockedLoop),
                                      "blocked event loops"));
  std::map<ServiceId, std::vector<Turn>> turns;
  std::map<LabelValues, std::size_t> latest;
  for (const Sample& part : parts.samples) {
    LabelValues values = ValuesOf(parts.dictionary, part.labels, kNames);
    std::vector<Turn>& of_service = turns[ServiceId::Of(values)];
    const auto [last, added] = latest.try_emplace(values);
    if (!added && part.time <= of_service[last->second].range.to + 3ms) {
      of_service[last->second].range.to = part.time + part.span;
    } else {
      last->second = of_service.size();
      of_service.push_back({std::move(values), {part.time, part.time + part.span}});
    }
  }
  return turns;
}

// The time below each own function of the stacks in one turn.
struct Tally {
  struct Entry {
    double time = 0;
    double computing = 0;
    std::size_t depth = 0;
    double heaviest = 0;
    std::vector<std::string> stack;
  };

  std::map<std::string, Entry> functions;
  double total = 0;
};

void AddStacks(const Profile& profile, const OwnCode& own, bool is_loop_thread, Tally& tally) {
  StackReader reader(profile.dictionary);
  CallerFinder callers(profile.dictionary, own);
  const auto is_turn = [](const Call& call) { return call.name.ends_with("_run_once"); };
  for (const Profile::Row& row : profile.rows) {
    const std::vector<std::string> names = reader.ReadNames(row.stack);
    const std::span<const Call> calls = reader.Read(row.stack);
    if (!is_loop_thread && std::ranges::none_of(calls, is_turn)) continue;
    const auto time = static_cast<double>(row.value.sum);
    tally.total += time;
    if (!callers.HasOwnCode(calls) || !IsWork(callers, calls)) continue;
    std::set<std::string_view> seen;
    for (const Call& call : callers.OwnFrames(calls)) {
      if (!seen.insert(call.name).second) continue;
      Tally::Entry& entry = tally.functions[std::string(call.name)];
      entry.time += time;
      if (profile.type.name == "cpu") entry.computing += time;
      if (time > entry.heaviest) entry = {entry.time, entry.computing, seen.size(), time, names};
    }
  }
}

// The innermost own function that has most of the turn. Time in the run queue is nobody's fault.
Result<Culprit> Judge(const Search& search, const Turn& turn) {
  const bool has_tid = !turn.labels[kTid].empty();
  Tally tally;
  for (const std::string_view type : {"cpu", "offcpu"}) {
    if (!search.querier.HasType(type)) continue;
    Selection during = OfProcesses(
        search.Around(std::span(kNames).first(has_tid ? kTid + 1 : kTid), turn.labels, turn.range),
        type);
    during.selector.matchers.push_back(Matcher::NotEqual("wait", "idle"));
    during.selector.matchers.push_back(Matcher::NotEqual("waiter", "task"));
    ASSIGN_OR_RETURN(const Profile profile, search.querier.MergeFunctions(during, {}));
    AddStacks(profile, during.own, has_tid, tally);
  }
  Culprit culprit{.turn = turn.range};
  std::size_t depth = 0;
  for (auto& [function, entry] : tally.functions) {
    if (entry.time < kDominant * tally.total || entry.depth <= depth) continue;
    depth = entry.depth;
    culprit = {function, std::move(entry.stack),
               std::min(Duration(std::llround(entry.time)), turn.range.length()),
               entry.computing > entry.time / 2, turn.range};
  }
  return culprit;
}

// Whether any few turns in a row took a good part of their time.
bool Recurs(std::vector<TimeRange> turns) {
  std::ranges::sort(turns, {}, &TimeRange::from);
  for (std::size_t first = 0; first + kRepeats <= turns.size(); ++first) {
    const std::span few = std::span(turns).subspan(first, kRepeats);
    Duration blocked{};
    for (const TimeRange turn : few) blocked += turn.length();
    if (blocked >= kMinRepeatedShare * (few.back().to - few.front().from)) return true;
  }
  return false;
}

// `judged` are one function's turns, the longest first. It stands for `share` of all the service's.
void Report(const Search& search, const ServiceId& service, std::span<const Culprit> judged,
            std::span<const Turn> all, double share) {
  std::vector<TimeRange> turns(judged.size());
  std::ranges::transform(judged, turns.begin(), &Culprit::turn);
  if (share >= kDominant) {
    std::ranges::transform(all.subspan(std::min(all.size(), kMaxJudged)), std::back_inserter(turns),
                           &Turn::range);
  }
  const Culprit& worst = *std::ranges::max_element(judged, {}, &Culprit::time);
  if (worst.time < kLongOnce && !Recurs(turns)) return;

  const std::size_t times = turns.size();
  TimeRange range = TimeRange::None();
  Duration blocked{};
  for (const TimeRange turn : turns) {
    range = range.Hull(turn);
    blocked += turn.length();
  }
  Selection evidence = search.Around(service, range);
  evidence = OfProcesses(evidence, worst.computes ? "cpu" : "offcpu");
  if (!worst.computes) evidence.selector.matchers.push_back(Matcher::NotEqual("wait", "idle"));
  Finding finding = search.Start(Finding::Kind::kStall, evidence, service);
  finding.type = evidence.type;
  finding.function = worst.function;
  finding.stack = worst.stack;
  finding.size = {static_cast<double>(blocked.count())};
  finding.unit = "nanoseconds";
  const Duration pause = times > 1 ? 2 * range.length() / static_cast<int>(times - 1) : 0s;
  finding.ongoing = range.to + pause + 1s >= Present(search.querier);
  finding.summary =
      fmt::format("{}{} blocked the event loop {} {}, {}; nothing else was served meanwhile",
                  ServicePrefix(service), finding.function,
                  times == 1 ? "for" : fmt::format("{} times, for up to", times),
                  FormatDuration(FloorTime(Time{} + judged.front().turn.length(), 10ms) - Time{}),
                  worst.computes ? "by computing" : "in a blocking call");
  search.results.findings.push_back(std::move(finding));
}

}  // namespace

Result<> FindBlockedLoops(const Search& search) {
  if (!search.querier.HasType(measures::kBlockedLoop)) return {};
  ASSIGN_OR_RETURN(auto services, ReadTurns(search));
  Startups startups(search);
  for (auto& [service, all] : services) {
    std::vector<Turn> turns;
    for (Turn& turn : all) {
      if (turn.range.length() < kLongRepeatedly) continue;
      ASSIGN_OR_RETURN(const bool is_starting, startups.IsStarting(turn.labels, turn.range.from));
      if (!is_starting) turns.push_back(std::move(turn));
    }
    std::ranges::stable_sort(turns, std::greater(),
                             [](const Turn& turn) { return turn.range.length(); });
    const std::span judged = std::span(turns).first(std::min(turns.size(), kMaxJudged));
    std::map<std::string, std::vector<Culprit>> by_function;
    for (const Turn& turn : judged) {
      ASSIGN_OR_RETURN(Culprit culprit, Judge(search, turn));
      if (culprit.time >= kLongRepeatedly)
        by_function[culprit.function].push_back(std::move(culprit));
    }
    for (const auto& [function, culprits] : by_function) {
      Report(search, service, culprits, turns,
             static_cast<double>(culprits.size()) / static_cast<double>(judged.size()));
    }
  }
  return {};
}

}  // namespace pilotlight
