// Moments at which a service used far more than it usually does, and for no everyday reason.

#include <algorithm>

#include "analysis/units.h"
#include "profile/labels.h"
#include "profile/long_wait.h"
#include "profile/task_slot.h"
#include "query/measures.h"
#include "reports/findings/bursts.h"
#include "reports/findings/startup.h"
#include "reports/findings/words.h"

namespace pilotlight {
namespace {

constexpr double kIdleCores = 0.03;

bool IsWaiting(const ProfileType& type) { return ComesFromSwitches(type.name); }

// The service's other work rose too.
bool IsSurge(const Burst& burst) {
  const double samples = burst.load.during * ToSeconds(burst.range.length()) * 100;
  return samples >= 10 && burst.load.during >= 2.5 * burst.load.rest_before;
}

// Requests arriving are no problem, whether for the first time or after a pause.
bool IsTraffic(const Burst& burst, const ProfileType& type) {
  const Burst::Load& load = burst.load;
  if (!(load.before >= 0)) return true;  // Nothing is known of the time before.
  if (load.after >= std::max(4 * load.before, kIdleCores)) return true;
  const bool lasts = burst.is_ongoing || burst.range.length() > 10s;
  if (IsSurge(burst)) return burst.is_ongoing || (lasts && load.before < kIdleCores);
  const bool spins = type.name == "cpu" && burst.range.length() > 10s &&
                     burst.peak.excess.value > 0.9 * burst.range.length().count();
  return lasts && load.before < kIdleCores && burst.peak.is_rare && !spins;
}

bool IsLargeForService(const Burst& burst, const ProfileType& type) {
  return IsWaiting(type) || burst.peak.excess.value >= 0.7 * burst.service_usual;
}

// A job that ran at a time too far away for the burst's own context to show.
Result<bool> Recurs(const Search& search, const Burst& burst, Selection service) {
  if (!burst.peak.is_rare) return false;
  const TimeRange own{burst.range.from - 2min, burst.range.to + 2min};
  for (const TimeRange range :
       {search.Widened(burst.range, 65min), TimeRange{own.from - 24h, own.to - 24h},
        TimeRange{own.from + 24h, own.to + 24h}}) {
    service.range = {FloorTime(range.from, 1min), FloorTime(range.to, 1min) + 1min};
    if (service.range.Intersect(search.querier.range()).empty()) continue;
    ASSIGN_OR_RETURN(const Profile profile,
                     search.querier.MergeFunctions(service, {.step = 1min, .spread = true}));
    const std::vector<std::string> functions = BlamedFunctions(profile, service.own);
    double elsewhere = 0;
    for (const Profile::Row& row : profile.rows) {
      if (functions[Index(row.stack)] == burst.function &&
          own.Intersect({row.block, row.block + 1min}).empty()) {
        elsewhere += InUnit(row.value.sum, profile.type);
      }
    }
    if (elsewhere >= burst.peak.excess.value / 2) return true;
  }
  return false;
}

// Format 1 followed waits for only part of the time on a busy host, and each part looks like a
// burst.
Result<bool> IsScaledUp(const Search& search, const Burst& burst) {
  if (!IsWaiting(search.type)) return false;
  ASSIGN_OR_RETURN(
      const auto unwatched,
      ReadMeasure(search.querier,
                  search.Around({}, {}, {burst.range.from - 10s, burst.range.to + 10s}),
                  measures::kUnwatchedTime));
  return unwatched.value_or(0) > 0;
}

// What the burst's own samples say about it.
struct Makeup {
  std::vector<const Profile::Row*> rows;
  std::uint64_t samples = 0;
  double total = 0;
  double starting = 0;
  double young = 0;     // In processes that may still be warming up.
  double overhead = 0;  // Beside the function: compiling, loading and collecting.
  double long_waits = 0;
  std::map<LabelValues, double> by_wait;  // `wait` and `peer`.
  bool is_captured = false;
};

Makeup ReadMakeup(const Profile& during, const Burst& burst, const Startup& startup,
                  const OwnCode& own) {
  const std::vector<std::string> functions = BlamedFunctions(during, own);
  Makeup makeup;
  for (const Profile::Row& row : during.rows) {
    if (functions[Index(row.stack)].empty()) makeup.overhead += static_cast<double>(row.value.sum);
    if (functions[Index(row.stack)] != burst.function) continue;
    const auto label = [&](std::string_view name) {
      return std::string(during.dictionary.LabelValue(row.labels, name));
    };
    const auto amount = static_cast<double>(row.value.sum);
    const std::string host = label(labels::kHost);
    const std::string pid = label(labels::kPid);
    makeup.rows.push_back(&row);
    makeup.samples += row.value.count;
    makeup.total += amount;
    if (startup.IsStarting(host, pid, burst.range.from)) makeup.starting += amount;
    if (startup.AgeAt(host, pid, burst.range.from) < 1min) makeup.young += amount;
    const std::string part = label(long_wait::kLabel);
    if (part == long_wait::kStart || part == long_wait::kContinued) makeup.long_waits += amount;
    makeup.by_wait[{label("wait"), label("peer")}] += amount;
    makeup.is_captured |= label(labels::kSource) == "capture";
  }
  return makeup;
}

bool IsStartup(const Burst& burst, const Makeup& makeup) {
  const Burst::Load& load = burst.load;
  const bool had_settled = load.just_before <= 2 * load.usual + kIdleCores &&
                           load.just_before >= load.usual / 4 - kIdleCores;
  const bool is_cold = makeup.overhead > makeup.total / 5 && burst.range.length() < 3s;
  return makeup.starting > makeup.total / 2 ||
         (makeup.young > makeup.total / 2 && (is_cold || !had_settled));
}

// A file that gives no times is stored at one instant, whatever time it covers.
Result<bool> IsOneProfile(Querier& querier, const Selection& evidence) {
  ASSIGN_OR_RETURN(const Profile totals, querier.Totals(evidence.Unfiltered(), {.step = 1ms}));
  return totals.rows.size() < 3;
}

std::string Summarise(const Finding& finding, const Burst& burst, const ProfileType& type,
                      const std::string& awaited) {
  const double amount = burst.peak.usual + burst.peak.excess.value;
  std::string text =
      fmt::format("{}{} {}{} within {}", ServicePrefix(finding.service), finding.function,
                  UsedText(amount, type), awaited.empty() ? "" : " for " + awaited,
                  FormatDuration(burst.range.length()));
  text += burst.peak.usual * 100 < amount
              ? ", and next to nothing at other times"
              : fmt::format(", {} its usual", TimesText(amount / burst.peak.usual));
  if (IsSurge(burst)) text += "; the service's other work rose too, as it does with more traffic";
  return text;
}

Result<> Report(const Search& search, const Burst& burst, const Selection& service,
                const ServiceId& name) {
  if (IsTraffic(burst, search.type) || !IsLargeForService(burst, search.type)) return {};
  Selection evidence = service;
  evidence.range = burst.range;
  const Split split{.labels = {std::string(labels::kHost), std::string(labels::kPid),
                               std::string(labels::kSource), std::string(long_wait::kLabel), "wait",
                               "peer"}};
  ASSIGN_OR_RETURN(const Profile during, search.querier.MergeFunctions(evidence, split));
  ASSIGN_OR_RETURN(const Startup startup, Startup::Read(search.querier, evidence));
  const Makeup makeup = ReadMakeup(during, burst, startup, evidence.own);
  if (makeup.rows.empty() || IsStartup(burst, makeup)) return {};
  // A vector or a table that doubles.
  if (search.type.unit == "bytes" && makeup.is_captured && makeup.samples < 4) return {};
  // A few samples of great weight can be no more than chance.
  if (search.type.unit == "bytes" && makeup.is_captured &&
      burst.peak.excess.low < MinExcessOf(search.type, 1s, 0s).in_all) {
    return {};
  }
  const LabelValues& wait =
      std::ranges::max_element(makeup.by_wait, {}, [](auto& each) { return each.second; })->first;
  // A thread that begins to sleep between rounds of some chore.
  if (wait[0] == "sleep" && burst.peak.is_rare &&
      (burst.is_ongoing || burst.range.length() > 30s)) {
    return {};
  }
  if (!makeup.is_captured && burst.range.length() < 1min) {
    ASSIGN_OR_RETURN(const bool is_one_profile, IsOneProfile(search.querier, evidence));
    if (is_one_profile) return {};
  }
  ASSIGN_OR_RETURN(const bool is_scaled_up, IsScaledUp(search, burst));
  ASSIGN_OR_RETURN(const bool recurs, Recurs(search, burst, service));
  if (is_scaled_up || recurs) return {};

  const bool is_stall =
      makeup.long_waits > makeup.total / 2 && !burst.is_ongoing && burst.range.length() < 30s;
  Finding finding =
      search.Start(is_stall ? Finding::Kind::kStall : Finding::Kind::kSpike, evidence, name);
  finding.function = burst.function;
  finding.stack =
      MostBlamed(BlameFunctions(during, makeup.rows, evidence.own)).second.heaviest_stack;
  finding.ongoing = burst.is_ongoing && burst.range.to + 10s >= Present(search.querier);
  finding.size =
      during.Total().has_counts() ? burst.peak.excess : Estimate{burst.peak.excess.value};
  finding.summary = Summarise(finding, burst, search.type, AwaitedText(wait[0], wait[1]));
  search.results.findings.push_back(std::move(finding));
  return {};
}

// The services whose totals have a bump at all. Only their stacks are read.
Result<std::vector<ServiceId>> Screen(const Search& search, TimeRange range, Duration step) {
  ASSIGN_OR_RETURN(const Profile totals, search.querier.Totals(search.Around({}, {}, range),
                                                               {.labels = ServiceLabels()}));
  const MinExcess least = MinExcessOf(search.type, step, range.length());
  const Time start = FloorTime(range.from, step);
  std::vector<ServiceId> services;
  for (const auto& [values, group] : GroupRows(totals, ServiceLabels())) {
    const ServiceId service = ServiceId::Of(values);
    if (InUnit(group.value.sum, search.type) < least.in_all) continue;
    // One at a time, since a fleet's blocks would not fit in memory together.
    ASSIGN_OR_RETURN(auto series,
                     ReadSeries(search.querier, search.Around(service, range), step, {}));
    std::vector<Use> blocks((range.to - 1ns - start) / step + 1);
    for (const auto& [time, use] : series[{}]) {
      if (time >= start && time < range.to) blocks[(time - start) / step] = use;
    }
    // Waits that go on all the time, such as a timer's, would drown any other.
    if (MayHavePeak(blocks, least, IsWaiting(search.type) ? 1 : 1.5)) services.push_back(service);
  }
  return services;
}

}  // namespace

Result<> FindSpikes(const Search& search) {
  Search narrow = search;
  Selector& selector = narrow.selection.selector;
  if (search.type.name == "offcpu") {
    selector.matchers.push_back(Matcher::NotEqual("wait", "idle"));
    selector.matchers.push_back(Matcher::NotEqual("peer", "client"));
    selector.matchers.push_back(Matcher::Equal(kBackgroundLabel, ""));
  }
  ASSIGN_OR_RETURN(std::vector<Window> windows, WindowsOf(narrow));
  // What lasts longer than a fine window's context shows only by the minute.
  TimeRange fine = TimeRange::None();
  for (const Window& window : windows) fine = window.is_fine ? fine.Hull(window.range) : fine;
  if (fine.Intersect(search.selection.range).length() > 30min) windows.push_back({fine, false});
  for (const auto& [range, is_fine] : windows) {
    const Duration step = !is_fine ? Duration(1min) : IsWaiting(search.type) ? 200ms : 100ms;
    const TimeRange wanted = range.Intersect(search.selection.range);
    const Duration reach = is_fine ? Duration(5min) : 3h;
    ASSIGN_OR_RETURN(const auto services, Screen(narrow, search.Widened(wanted, reach), step));
    for (const ServiceId& name : services) {
      const Selection service = narrow.Around(name, search.Widened(range, reach));
      ASSIGN_OR_RETURN(const std::vector<Burst> bursts, FindBursts(search.querier, service, step));
      for (const Burst& burst : bursts) {
        const bool was_judged =
            !is_fine && fine.Contains(burst.range.from) && burst.range.length() < 5min;
        if (burst.range.Intersect(wanted).empty() || was_judged) continue;
        RETURN_IF_ERROR(Report(narrow, burst, service, name));
      }
    }
  }
  return {};
}

}  // namespace pilotlight
