// Moments at which a service used far more than it usually does.

#include <algorithm>
#include <set>

#include "analysis/statistics/peaks.h"
#include "analysis/units.h"
#include "profile/labels.h"
#include "query/measures.h"
#include "query/steps.h"
#include "reports/findings/search.h"

namespace pilotlight {
namespace {

constexpr Duration kFineStep = 100ms;
constexpr Duration kLongestFineSearch = 1h;
constexpr std::size_t kContextBlocks = 6000;  // What is usual is judged from this many.
constexpr std::size_t kMinBlocks = 20;
constexpr std::size_t kStartUpBlocks = 5;
constexpr std::size_t kMaxSpikes = 10;
constexpr std::size_t kMaxSingleSamples = 2'000'000;

bool IsWaiting(const ProfileType& type) {
  return ComesFromSwitches(type.name) && type.name != "lock_blame";
}

MinExcess MinExcessOf(const ProfileType& type, Duration step) {
  const double seconds = std::max(1.0, ToSeconds(step));
  if (type.unit == "bytes") return {seconds * (16 << 20)};
  if (type.unit != "nanoseconds") return {seconds * 20};
  const auto thread = static_cast<double>(step.count());
  // On a busy machine every brief wait gets several times longer, so it takes a stalled thread.
  if (IsWaiting(type)) return {seconds * 200e6, 0.5 * thread};
  return {seconds * 70e6, 0.02 * thread};
}

// A binary is part of the key so that a new build's start is not taken for a spike of the old.
enum Position { kService, kBuildId, kWait };
const std::vector<std::string> kLabels{std::string(labels::kService), std::string(labels::kBuildId),
                                       "wait"};

// One service's use, in the blocks that have any.
using Series = std::map<Time, Use>;

struct Spike {
  LabelValues values;
  TimeRange range;
  TimeRange context;
  Peak peak;
};

class SpikeSearch {
 public:
  SpikeSearch(const Search& search, TimeRange range, Duration step)
      : search_(search), selection_(search.Narrow({}, {}, range)), step_(step) {
    // The profiler reading a new binary is no news, unless it is what the user asked about.
    Selector& selector = selection_.selector;
    if (!selector.Mentions(labels::kService) && !selector.Mentions(labels::kExe)) {
      selector.matchers.push_back(Matcher::NotEqual(labels::kExe, "pilotlight"));
    }
  }

  Result<std::vector<Spike>> Find() {
    RETURN_IF_ERROR(IsWaiting(search_.type) && step_ == kFineStep ? ReadWaits() : ReadBlocks());
    RETURN_IF_ERROR(ReadLives());
    std::vector<Spike> spikes;
    for (const auto& [values, series] : series_) {
      if (values[kWait] == "idle") continue;
      const TimeRange life = lives_[{values[kService], values[kBuildId]}].Intersect(watched_);
      const Time start = FloorTime(life.from, step_);
      const std::size_t count = life.empty() ? 0 : (life.to - start) / step_;
      // Files imported now and then are no history.
      if (count < kMinBlocks || (step_ > kFineStep && series.size() < count / 2)) continue;
      const std::size_t parts = (count + kContextBlocks - 1) / kContextBlocks;
      for (std::size_t part = 0; part < parts; ++part) {
        Scan(values, series,
             {After(start, count * part / parts), After(start, count * (part + 1) / parts)},
             /*at_start=*/part == 0, spikes);
      }
    }
    return spikes;
  }

 private:
  Time After(Time start, std::size_t blocks) const {
    return start + step_ * static_cast<std::int64_t>(blocks);
  }

  void Add(Series& series, Time block, const Value& value, double part = 1) const {
    const double to_unit = InUnit(1, search_.type);
    Use& use = series[block];
    use.amount += static_cast<double>(value.sum) * to_unit * part;
    use.variance += value.has_counts() ? value.variance * to_unit * to_unit * part : 0;
  }

  Result<> ReadBlocks() {
    ASSIGN_OR_RETURN(
        const Profile totals,
        search_.querier.Totals(selection_,
                               {.step = step_, .labels = kLabels, .spread = step_ > kFineStep}));
    watched_ = totals.range;
    for (const auto& [values, group] : GroupRows(totals, kLabels)) {
      Series& series = series_[values];
      for (const Profile::Row* row : group.rows) Add(series, row->block, row->value);
    }
    return {};
  }

  // A wait is stored at its start, but lasts; so it is spread over its length.
  Result<> ReadWaits() {
    Result<Batch> waits = search_.querier.Samples(selection_, kMaxSingleSamples);
    while (!waits && waits.error().code == ErrorCode::kTooLarge &&
           selection_.range.length() > 10s) {
      selection_.range.from += selection_.range.length() * 3 / 4;
      waits = search_.querier.Samples(selection_, kMaxSingleSamples);
    }
    RETURN_IF_ERROR(waits);
    selection_.range = search_.Latest(selection_.range.length(), "brief spikes");
    watched_ = waits->range;
    std::vector<Series*> series_of(waits->dictionary.label_set_count());
    for (const Sample& wait : waits->samples) {
      Series*& series = series_of[Index(wait.labels)];
      if (series == nullptr) series = &series_[ValuesOf(waits->dictionary, wait.labels, kLabels)];
      const TimeRange lasted{wait.time, wait.time + std::max(wait.span, 1ns)};
      for (Time block = FloorTime(wait.time, step_); block < std::min(lasted.to, watched_.to);
           block += step_) {
        Add(*series, block, wait.value,
            ToSeconds(lasted.Intersect({block, block + step_}).length()) /
                ToSeconds(lasted.length()));
      }
    }
    return {};
  }

  // A burst in a sleeping service is a spike, but a program that only ran briefly is none. What
  // tells them apart is any other sign of life.
  Result<> ReadLives() {
    for (const auto& [values, series] : series_) {
      if (!series.empty()) Extend(values, {series.begin()->first, series.rbegin()->first + step_});
    }
    bool known = false;
    for (const std::string_view type :
         std::initializer_list<std::string_view>{"cpu", "offcpu", measures::kResident}) {
      if (!search_.querier.HasType(type)) continue;
      known |= type != "cpu";
      const Selection query = selection_.OfType(type);
      const Duration step = std::max(step_, RoundStep(query.range.length(), 600));
      ASSIGN_OR_RETURN(const Profile totals,
                       search_.querier.Totals(query, {.step = step, .labels = kLabels}));
      for (const auto& [values, group] : GroupRows(totals, kLabels)) {
        Extend(values, {group.seen.from + step - step_, group.seen.to - step + step_});
      }
    }
    // The only program in a capture is its target, which lived throughout.
    if (!known && lives_.size() == 1) lives_.begin()->second = watched_;
    return {};
  }

  void Extend(const LabelValues& values, TimeRange alive) {
    if (alive.empty()) return;
    TimeRange& life = lives_.try_emplace({values[kService], values[kBuildId]}, alive).first->second;
    life = life.Hull(alive);
  }

  void Scan(const LabelValues& values, const Series& series, TimeRange context, bool at_start,
            std::vector<Spike>& spikes) const {
    std::vector<Use> blocks(context.length() / step_);
    for (auto at = series.lower_bound(context.from); at != series.lower_bound(context.to); ++at) {
      blocks[(at->first - context.from) / step_] = at->second;
    }
    for (const Peak& peak : FindPeaks(blocks, MinExcessOf(search_.type, step_))) {
      if (at_start && peak.first < kStartUpBlocks) continue;
      spikes.push_back(
          {values,
           {After(context.from, peak.first), After(context.from, peak.first + peak.length)},
           context,
           peak});
    }
  }

  const Search& search_;
  Selection selection_;
  Duration step_;
  TimeRange watched_ = TimeRange::None();
  std::map<LabelValues, Series> series_;
  std::map<std::pair<std::string, std::string>, TimeRange> lives_;
};

// A pushed or imported profile is stored at one instant, whatever time it covers.
Result<bool> IsOneProfile(const Search& search, const Selection& evidence) {
  const Split split{.step = 1ms, .labels = {std::string(labels::kSource)}};
  ASSIGN_OR_RETURN(const Profile totals, search.querier.Totals(evidence.Unfiltered(), split));
  std::set<Time> instants;
  for (const Profile::Row& row : totals.rows) {
    if (totals.dictionary.LabelValue(row.labels, labels::kSource) == "capture") return false;
    instants.insert(row.block);
  }
  return instants.size() < 3;
}

// Where waits were followed for only part of the time, every stretch that was looks like a burst.
Result<> DropScaledUp(const Search& search, std::vector<Spike>& spikes) {
  constexpr Duration kStep = 10s;  // No batch is longer.
  if (spikes.empty() || !ComesFromSwitches(search.type.name)) return {};
  ASSIGN_OR_RETURN(const auto unwatched, SplitMeasure(search.querier, search.selection,
                                                      measures::kUnwatchedTime, {.step = kStep}));
  if (!unwatched) return {};
  const auto is_scaled_up = [&](const Spike& spike) {
    return std::ranges::any_of(unwatched->rows, [&](const Profile::Row& row) {
      return !spike.range.Intersect({row.block - kStep, row.block + 2 * kStep}).empty();
    });
  };
  if (std::erase_if(spikes, is_scaled_up) == 0) return {};
  search.results.notes.push_back(
      fmt::format("brief spikes in {} cannot be told where waits were followed for only part of "
                  "the time; raise --overhead-budget",
                  search.type.name));
  return {};
}

Result<> Report(const Search& search, const Spike& spike) {
  const auto names =
      std::span(kLabels).first(spike.values[kWait].empty() ? std::size_t{kWait} : kLabels.size());
  // A wait may have begun in the block before those that it fills.
  const TimeRange begun{spike.range.from - (IsWaiting(search.type) ? kFineStep : 0s),
                        spike.range.to};
  const Selection evidence = search.Narrow(names, spike.values, begun);
  if (spike.range.length() < 1min) {
    ASSIGN_OR_RETURN(const bool one_profile, IsOneProfile(search, evidence));
    if (one_profile) return {};
  }
  ASSIGN_OR_RETURN(const Profile during, search.querier.MergeFunctions(evidence));
  ASSIGN_OR_RETURN(const Profile around, search.querier.MergeFunctions(
                                             search.Narrow(names, spike.values, spike.context)));
  Blames excesses = BlameFunctions(during, Blamed::kCaller);
  if (excesses.empty()) return {};
  Blames usual = BlameFunctions(around, Blamed::kCaller);
  const double part = ToSeconds(spike.range.length()) / ToSeconds(spike.context.length());
  for (auto& [function, blame] : excesses) blame.amount -= usual[function].amount * part;

  Finding finding = search.Start(Finding::Kind::kSpike, evidence, spike.values[kService]);
  finding.function = MostBlamed(excesses).first;
  finding.stack = MostBlamed(excesses).second.heaviest_stack;
  finding.size =
      during.Total().has_counts() ? spike.peak.excess : Estimate{spike.peak.excess.value};
  finding.summary = fmt::format(
      "{}{} of {}{} within {}, where {} is usual; most of the excess is in {}",
      ServicePrefix(finding.service),
      FormatAmount(spike.peak.usual + finding.size.value, finding.unit), search.type.name,
      spike.values[kWait].empty() ? "" : fmt::format(" ({})", spike.values[kWait]),
      FormatDuration(spike.range.length()), FormatAmount(spike.peak.usual, finding.unit),
      finding.function);
  search.results.findings.push_back(std::move(finding));
  return {};
}

}  // namespace

Result<> FindSpikes(const Search& search) {
  const TimeRange range = search.selection.range;
  ASSIGN_OR_RETURN(
      std::vector<Spike> spikes,
      SpikeSearch(search, search.Latest(kLongestFineSearch, "brief spikes"), kFineStep).Find());
  RETURN_IF_ERROR(DropScaledUp(search, spikes));
  if (range.length() > 30min) {
    const Duration step = std::max<Duration>(1min, RoundStep(range.length(), 1500));
    ASSIGN_OR_RETURN(const std::vector<Spike> longer, SpikeSearch(search, range, step).Find());
    for (const Spike& spike : longer) {
      const auto same = [&spike](const Spike& other) {
        return other.values == spike.values && !other.range.Intersect(spike.range).empty();
      };
      if (std::ranges::none_of(spikes, same)) spikes.push_back(spike);
    }
  }
  std::ranges::stable_sort(spikes, {}, [](const Spike& spike) { return -spike.peak.excess.value; });
  if (spikes.size() > kMaxSpikes) {
    search.results.notes.push_back(fmt::format("of {} spikes in {}, the {} largest are shown",
                                               spikes.size(), search.type.name, kMaxSpikes));
    spikes.resize(kMaxSpikes);
  }
  for (const Spike& spike : spikes) RETURN_IF_ERROR(Report(search, spike));
  return {};
}

}  // namespace pilotlight
