// Finds services that spend much of their CPU time collecting garbage, or much more than they did.

#include <algorithm>

#include "analysis/own/code_shares.h"
#include "analysis/statistics/intervals.h"
#include "analysis/units.h"
#include "base/text.h"
#include "profile/labels.h"
#include "reports/findings/search.h"

namespace pilotlight {
namespace {

constexpr double kLargeShare = 0.25;
constexpr double kGrownShare = 0.1;
constexpr double kMinGrowth = 2;
// An idle runtime does little else, and that harms nobody.
constexpr double kMinCores = 0.04;
constexpr Duration kMinLength = 30s;
constexpr Duration kStartUp = 30s;
constexpr Duration kWarmUp = 2min;  // What ends this early in a process's life was start-up too.
constexpr Duration kBaseline = 30min;
constexpr Duration kFineStep = 10s;
constexpr Duration kMaxFineLength = 1h;

const std::vector<std::string> kProcess{std::string(labels::kHost), std::string(labels::kPid)};

using Blocks = std::map<Time, CodeShares>;

struct Episode {
  TimeRange range;
  CodeShares during;
  CodeShares before;  // Empty unless the share has grown since.
};

double SecondsOf(const Value& value) { return static_cast<double>(value.sum) / 1e9; }
Estimate ShareOf(const CodeShares& shares) {
  return EstimateShare(shares.collection, shares.total);
}

CodeShares SumOf(const Blocks& blocks, TimeRange range) {
  CodeShares sum;
  for (auto block = blocks.lower_bound(range.from); block != blocks.lower_bound(range.to); ++block)
    sum += block->second;
  return sum;
}

// For each combination of these labels' values.
Result<std::map<LabelValues, Blocks>> ReadBlocks(const Search& search, const Selection& selection,
                                                 Duration step,
                                                 const std::vector<std::string>& names) {
  std::map<LabelValues, Blocks> series;
  RETURN_IF_ERROR(search.querier.MergeInParts(
      selection, {.step = step, .labels = names, .by_function = true, .spread = true},
      [&](const Profile& part, bool first) {
        if (first) series.clear();
        CodeMeter meter(part.dictionary, selection.own);
        for (const auto& [values, group] : GroupRows(part, names)) {
          Blocks& blocks = series[values];
          for (const Profile::Row* row : group.rows) meter.Add(*row, blocks[row->block]);
        }
        return Result<>();
      }));
  return series;
}

// Stretches in which the share is at least `least`, but for single blocks.
std::vector<TimeRange> RunsOf(const Blocks& blocks, Duration step, double least) {
  std::vector<TimeRange> runs;
  for (const auto& [time, shares] : blocks) {
    if (shares.collection.sum <= 0 ||
        SecondsOf(shares.collection) < least * SecondsOf(shares.total))
      continue;
    if (runs.empty() || time > runs.back().to + step) runs.push_back({time, time});
    runs.back().to = time + step;
  }
  return runs;
}

// One service's series, without what its processes did while they started.
struct Settled {
  Blocks blocks;
  Duration step;
  std::vector<Time> starts;
};

Result<Settled> ReadSettled(const Search& search, const Selection& evidence) {
  ASSIGN_OR_RETURN(const auto processes, ReadBlocks(search, evidence, kFineStep, kProcess));
  Settled settled{.step = kFineStep};
  const Time watched_from = std::max(evidence.range.from, search.querier.range().from);
  for (const auto& [process, blocks] : processes) {
    const Time first = blocks.begin()->first;
    const bool is_new =
        first > watched_from || SumOf(blocks, {first, first + kFineStep}).loading.sum > 0;
    if (is_new) settled.starts.push_back(first);
    for (const auto& [time, shares] : blocks) {
      if (!is_new || time >= first + kStartUp) settled.blocks[time] += shares;
    }
  }
  return settled;
}

// The costliest within the search's range. `minutes` reach further back than `series`.
std::optional<Episode> FindEpisode(const Search& search, const Settled& series,
                                   const Blocks& minutes) {
  const TimeRange data = search.querier.range();
  std::optional<Episode> worst;
  // A run may dip below the share that it must have as a whole.
  for (const double least : {0.7 * kLargeShare, 0.7 * kGrownShare}) {
    for (const TimeRange run : RunsOf(series.blocks, series.step, least)) {
      Episode episode{run.Intersect(data), SumOf(series.blocks, run)};
      const bool was_warm_up =
          run.to + series.step < data.to &&
          std::ranges::any_of(
              series.starts,
              [&](Time start) { return start <= run.from && run.to <= start + kWarmUp; });
      const Duration length = episode.range.length();
      if (was_warm_up || length < std::max(kMinLength, 2 * series.step) ||
          episode.range.Intersect(search.selection.range).empty() ||
          SecondsOf(episode.during.collection) < kMinCores * ToSeconds(length)) {
        continue;
      }
      const Estimate share = ShareOf(episode.during);
      const CodeShares before = SumOf(minutes, {run.from - kBaseline, FloorTime(run.from, 1min)});
      const bool has_grown = before.total.sum > 0 && share.value >= kGrownShare &&
                             share.value >= kMinGrowth * ShareOf(before).value &&
                             share.low > 1.5 * ShareOf(before).high;
      if (!has_grown && (share.value < kLargeShare || share.low < 0.7 * kLargeShare)) continue;
      if (has_grown) episode.before = before;
      if (!worst || episode.during.collection.sum > worst->during.collection.sum) worst = episode;
    }
    if (worst) break;
  }
  return worst;
}

// The bytes that own functions allocated. Failing those, the collections that they set off, since a
// runtime collects in whichever thread runs out of room.
Result<> NameAllocators(const Search& search, const Selection& evidence, const Episode& episode,
                        Finding& finding) {
  constexpr double kMinPart = 0.1;
  Profile profile;
  // What Node allocates natively is not what it collects.
  if (episode.during.MainLanguage() != Language::kJavaScript && search.querier.HasType("alloc")) {
    ASSIGN_OR_RETURN(profile, search.querier.MergeFunctions(evidence.OfType("alloc")));
  }
  const bool knows_bytes = !profile.rows.empty();
  if (!knows_bytes) {
    ASSIGN_OR_RETURN(profile, search.querier.MergeFunctions(evidence));
  }

  StackReader reader(profile.dictionary);
  CallerFinder finder(profile.dictionary, evidence.own);
  std::map<std::string, std::pair<Value, const Profile::Row*>> callers;  // With the heaviest row.
  Value total;
  for (const Profile::Row& row : profile.rows) {
    const std::span<const Call> calls = reader.Read(row.stack);
    const bool has_own_code = finder.HasOwnCode(calls);
    if (!knows_bytes && (!has_own_code || finder.ActivityOf(calls) != Activity::kCollection))
      continue;
    total += row.value;
    if (!has_own_code) continue;
    auto& [value, heaviest] = callers[std::string(finder.Strip(calls).back().name)];
    value += row.value;
    if (heaviest == nullptr || row.value.sum > heaviest->value.sum) heaviest = &row;
  }
  std::vector<std::pair<double, std::string>> largest;
  for (const auto& [name, caller] : callers) {
    const Estimate part = EstimateShare(caller.first, total);
    if (!(part.low < kMinPart) && caller.first.count >= 5) largest.emplace_back(part.value, name);
  }
  if (largest.empty()) return {};
  std::ranges::sort(largest, std::greater());
  largest.resize(std::min<std::size_t>(largest.size(), 3));

  finding.function = largest.front().second;
  finding.stack = reader.ReadNames(callers[finding.function].second->stack);
  std::vector<std::string> parts;
  parts.reserve(largest.size());
  for (const auto& [part, name] : largest)
    parts.push_back(fmt::format("{} ({:.0f}%)", name, 100 * part));
  const double rate = InUnit(total.sum, profile.type) / ToSeconds(episode.range.length());
  finding.summary += knows_bytes
                         ? fmt::format("; it allocates {}/s, most of all in {}", FormatBytes(rate),
                                       JoinText(parts, ", "))
                         : "; collections are set off most of all in " + JoinText(parts, ", ");
  return {};
}

Result<> Report(const Search& search, const ServiceId& service, const Episode& episode) {
  // A heap that fills up is collected ever more often, whoever makes the garbage.
  const bool leaks = std::ranges::any_of(search.results.findings, [&](const Finding& other) {
    return other.kind == Finding::Kind::kLeak && other.service == service &&
           !other.range.Intersect(episode.range).empty();
  });
  if (leaks) return {};
  const Selection evidence = search.Around(service, episode.range);
  Finding finding = search.Start(Finding::Kind::kCollection, evidence, service);
  finding.size = ShareOf(episode.during);
  finding.unit = "share";
  finding.cost = SecondsOf(episode.during.collection);
  finding.summary = fmt::format("{}garbage collection takes {:.0f}% of its CPU time ({:.2f} cores)",
                                ServicePrefix(service), 100 * finding.size.value,
                                finding.cost / ToSeconds(episode.range.length()));
  if (episode.before.total.sum > 0)
    finding.summary += fmt::format(", up from {:.0f}%", 100 * ShareOf(episode.before).value);
  RETURN_IF_ERROR(NameAllocators(search, evidence, episode, finding));
  search.results.findings.push_back(std::move(finding));
  return {};
}

Result<> SearchService(const Search& search, const ServiceId& service, const Blocks& minutes) {
  // Half a minute of it may straddle two minutes.
  for (const TimeRange suspect : RunsOf(minutes, 1min, kGrownShare / 2)) {
    const CodeShares during = SumOf(minutes, suspect);
    if (suspect.Intersect(search.selection.range).empty() ||
        SecondsOf(during.collection) < 0.7 * kMinCores * ToSeconds(kMinLength)) {
      continue;
    }
    Settled series{.step = 1min};
    if (suspect.length() > kMaxFineLength) {
      series.blocks.insert(minutes.lower_bound(suspect.from), minutes.lower_bound(suspect.to));
    } else {
      const TimeRange around{suspect.from - kWarmUp, suspect.to};
      ASSIGN_OR_RETURN(series, ReadSettled(search, search.Around(service, around)));
      series.blocks.erase(series.blocks.begin(), series.blocks.lower_bound(suspect.from - 1min));
    }
    if (const auto episode = FindEpisode(search, series, minutes))
      RETURN_IF_ERROR(Report(search, service, *episode));
  }
  return {};
}

}  // namespace

Result<> FindCollection(const Search& search) {
  // The share is of all that a service does.
  Search whole = search;
  whole.selection = search.selection.Unfiltered();
  Selection minutes = whole.selection;
  const TimeRange latest = search.Latest(24h, "long garbage collections");
  // Whole minutes come from rollups.
  minutes.range = {FloorTime(latest.from - kBaseline, 1min), FloorTime(latest.to, 1min) + 2min};
  ASSIGN_OR_RETURN(const auto services, ReadBlocks(whole, minutes, 1min, ServiceLabels()));
  for (const auto& [values, blocks] : services)
    RETURN_IF_ERROR(SearchService(whole, ServiceId::Of(values), blocks));
  return {};
}

}  // namespace pilotlight
