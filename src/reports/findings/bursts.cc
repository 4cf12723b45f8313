#include "reports/findings/bursts.h"

#include <algorithm>

#include "query/observation.h"
#include "query/processes.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMinBlocks = 20;

// The blocks in which the service ran and was profiled. Any other would read as no work.
Result<std::vector<Time>> ReadLiveBlocks(Querier& querier, const Selection& context,
                                         const Profile& profile) {
  ASSIGN_OR_RETURN(const std::vector<ProcessLife> processes,
                   ReadProcesses(querier, OfProcesses(context, "cpu")));
  std::vector<TimeRange> lives(processes.size());
  std::ranges::transform(processes, lives.begin(), &ProcessLife::life);
  // Pushed and imported samples are their own sign of life.
  if (std::ranges::all_of(processes, [](const auto& each) { return each.pid.empty(); })) {
    TimeRange& seen = lives.emplace_back(TimeRange::None());
    for (const Profile::Row& row : profile.rows) {
      seen = seen.Hull({row.block, row.block + profile.step});
    }
  }
  ASSIGN_OR_RETURN(const Observation observation, Observe(querier, context));
  const Moments alive(std::move(lives));
  std::vector<Time> blocks;
  for (Time at = FloorTime(context.range.from, profile.step); at < context.range.to;
       at += profile.step) {
    const TimeRange block{at, at + profile.step};
    if (alive.LengthWithin(block) > 0ns &&
        observation.observed.LengthWithin(block) > profile.step / 2) {
      blocks.push_back(at);
    }
  }
  return blocks;
}

class Timeline {
 public:
  Timeline(std::vector<Time> blocks, Duration step) : blocks_(std::move(blocks)), step_(step) {}

  std::vector<Use> Fill(const Series& series) const {
    std::vector<Use> uses(blocks_.size());
    for (const auto& [time, use] : series) {
      const auto at = std::ranges::lower_bound(blocks_, time);
      if (at != blocks_.end() && *at == time) uses[at - blocks_.begin()] = use;
    }
    return uses;
  }
  TimeRange RangeOf(const Peak& peak) const {
    return {blocks_[peak.first], blocks_[peak.first + peak.length - 1] + step_};
  }
  std::size_t BlocksIn(Duration length) const { return std::max<std::size_t>(length / step_, 1); }

  // For nanoseconds, in cores.
  double Rate(const std::vector<Use>& uses, std::size_t first, std::size_t end) const {
    end = std::min(end, uses.size());
    if (first >= end) return kUnknown;
    double sum = 0;
    for (std::size_t at = first; at < end; ++at) sum += uses[at].amount;
    return sum / static_cast<double>(end - first) / static_cast<double>(step_.count());
  }
  double RateBefore(const std::vector<Use>& uses, std::size_t end, Duration length) const {
    return Rate(uses, end - std::min(end, BlocksIn(length)), end);
  }
  // The median of a dozen stretches, which jobs and bursts do not move.
  double UsualRate(const std::vector<Use>& uses, const Peak& peak) const {
    const std::size_t length = std::max<std::size_t>((uses.size() - peak.length) / 12, 1);
    std::vector<double> rates;
    for (std::size_t at = 0; at + length <= uses.size(); at += length) {
      if (at + length <= peak.first || at >= peak.first + peak.length) {
        rates.push_back(Rate(uses, at, at + length));
      }
    }
    std::ranges::sort(rates);
    return rates.empty() ? 0 : rates[(rates.size() - 1) / 2];
  }

 private:
  std::vector<Time> blocks_;
  Duration step_;
};

}  // namespace

MinExcess MinExcessOf(const ProfileType& type, Duration step, Duration context) {
  const double seconds = std::max(1.0, ToSeconds(step));
  if (type.unit == "bytes") return {seconds * (16 << 20), ToSeconds(step) * (4 << 20)};
  if (type.unit != "nanoseconds") return {seconds * 20};
  const auto thread = static_cast<double>(step.count());
  if (type.name == "cpu") return {seconds * 150e6, 0.02 * thread};
  // On a busy machine every brief wait gets several times longer, so it takes a stalled thread. In
  // a short recording a brief stall is news; in a service's day it is not.
  const double nanos = std::clamp(static_cast<double>(context.count()) / 200, 200e6, 1e9);
  return {seconds * nanos, 0.5 * thread};
}

Result<std::vector<Burst>> FindBursts(Querier& querier, const Selection& context, Duration step) {
  ASSIGN_OR_RETURN(const Profile profile,
                   querier.MergeFunctions(context, {.step = step, .spread = true}));
  ASSIGN_OR_RETURN(std::vector<Time> blocks, ReadLiveBlocks(querier, context, profile));
  const std::size_t count = blocks.size();
  if (count < kMinBlocks) return {};
  const Timeline timeline(std::move(blocks), step);
  const std::vector<std::string> functions = BlamedFunctions(profile, context.own);
  std::map<std::string_view, Series> by_function;
  Series all;
  for (const Profile::Row& row : profile.rows) {
    AddRow(profile, row, all);
    const std::string& function = functions[Index(row.stack)];
    if (!function.empty()) AddRow(profile, row, by_function[function]);
  }
  const bool is_cpu = profile.type.name == "cpu";
  const std::vector<Use> totals = timeline.Fill(all);
  std::vector<Use> cpu = totals;
  if (!is_cpu) {
    ASSIGN_OR_RETURN(const auto series, ReadCpuSeries(querier, context, step));
    cpu = timeline.Fill(series.empty() ? Series() : series.begin()->second);
  }

  const MinExcess least = MinExcessOf(profile.type, step, step * static_cast<std::int64_t>(count));
  std::vector<Burst> bursts;
  for (const auto& [function, series] : by_function) {
    if (AmountIn(series, {}) < least.in_all) continue;
    const std::vector<Use> uses = timeline.Fill(series);
    for (const Peak& peak : FindPeaks(uses, least)) {
      const std::size_t end = peak.first + peak.length;
      const std::size_t pause = timeline.BlocksIn(2s);
      Burst& burst = bursts.emplace_back(std::string(function), timeline.RangeOf(peak), peak);
      burst.is_ongoing = end + std::min(pause, 1 + peak.length / 10) > count;
      burst.load = {.before = timeline.RateBefore(cpu, peak.first, 30s),
                    .just_before = timeline.RateBefore(cpu, peak.first, 3s),
                    .usual = timeline.UsualRate(cpu, peak),
                    .during = timeline.Rate(cpu, peak.first, end)};
      burst.load.rest_before = burst.load.before;
      if (end + 2 * pause <= count) {
        burst.load.after = timeline.Rate(cpu, end + pause, end + timeline.BlocksIn(30s));
      }
      if (is_cpu) {
        burst.load.during -= timeline.Rate(uses, peak.first, end);
        burst.load.rest_before -= timeline.RateBefore(uses, peak.first, 30s);
      }
      burst.service_usual = timeline.UsualRate(totals, peak) * static_cast<double>(step.count()) *
                            static_cast<double>(peak.length);
    }
  }
  return bursts;
}

}  // namespace pilotlight
