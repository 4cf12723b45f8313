#include "analysis/top.h"

#include <algorithm>
#include <cmath>

#include "analysis/statistics/intervals.h"

namespace pilotlight {
namespace {

// Two intervals of this level fail to overlap about 5% of the time when the truths are equal.
constexpr double kRankAlpha = 0.166;
constexpr double kHoursPerMonth = 730;

Estimate ShareOf(const Tally& tally, const Tally::Amount& amount, double alpha = kAlpha) {
  return EstimateShare(amount.value, tally.all.value, tally.ShareScatter(amount), alpha);
}

// Ranks each of `rows` by its share, among the shares of all entries.
void Rank(const std::vector<Estimate>& all, const std::vector<Estimate>& of_rows,
          std::vector<Top::Row>& rows) {
  if (!std::ranges::all_of(all, &Estimate::has_interval)) return;
  std::vector<double> lows;
  std::vector<double> highs;
  for (const Estimate& share : all) {
    lows.push_back(share.low);
    highs.push_back(share.high);
  }
  std::ranges::sort(lows);
  std::ranges::sort(highs);
  for (std::size_t at = 0; at < rows.size(); ++at) {
    rows[at].ranks.emplace(1 + (lows.end() - std::ranges::upper_bound(lows, of_rows[at].high)),
                           highs.end() - std::ranges::lower_bound(highs, of_rows[at].low));
  }
}

}  // namespace

Top ComputeTop(const Profile& profile, const TopOptions& options) {
  return RankTally(TallyRows(profile, profile.rows, options.by), QualityMeter().Add(profile).Get(),
                   profile.notes, options);
}

Top RankTally(const Tally& tally, const Quality& quality, std::vector<std::string> notes,
              const TopOptions& options) {
  const auto ranked = options.by_total ? &Tally::Entry::total : &Tally::Entry::self;
  const auto other = options.by_total ? &Tally::Entry::self : &Tally::Entry::total;
  std::vector<Estimate> all_shares;
  all_shares.reserve(tally.entries.size());
  std::vector<const Tally::Entry*> matches;
  for (const Tally::Entry& entry : tally.entries) {
    all_shares.push_back(ShareOf(tally, entry.*ranked, kRankAlpha));
    if (!options.match || options.match->MatchesPart(entry.name)) matches.push_back(&entry);
  }
  const auto shown = std::span(matches).first(
      options.limit == 0 ? matches.size() : std::min<std::size_t>(options.limit, matches.size()));
  std::ranges::partial_sort(
      matches, matches.begin() + std::ssize(shown), {}, [&](const Tally::Entry* entry) {
        return std::tuple(-(entry->*ranked).value.sum, -(entry->*other).value.sum,
                          std::string_view(entry->name));
      });

  Top top{.type = tally.type,
          .by = options.by,
          .range = tally.range,
          .total = tally.all.value.sum,
          .quality = quality,
          .notes = std::move(notes)};
  top.row_count = matches.size();
  std::vector<Estimate> row_shares;
  row_shares.reserve(shown.size());
  for (const Tally::Entry* entry : shown) {
    row_shares.push_back(ShareOf(tally, entry->*ranked, kRankAlpha));
    top.rows.push_back({entry->name, entry->function, entry->kind, entry->self.value.sum,
                        entry->total.value.sum, ShareOf(tally, entry->self),
                        ShareOf(tally, entry->total)});
  }
  Rank(all_shares, row_shares, top.rows);
  if (!top.quality.samples) {
    top.notes.emplace_back("the data does not say how many samples it holds, so no intervals");
  }
  return top;
}

void Price(Top& top, Duration counted, const TopOptions& options) {
  const ProfileType& type = top.type;
  const double total = InUnit(top.total, type);
  if (type.unit == "bytes" && type.aggregation == Aggregation::kGauge) {
    top.gib = std::ldexp(total, -30);
    if (options.memory_price) top.monthly_cost = *top.gib * *options.memory_price * kHoursPerMonth;
  }
  // A file without times has all its samples in one instant.
  if (type.name == "cpu" && type.unit == "nanoseconds" && counted > 1ms) {
    top.cores = total / static_cast<double>(counted.count());
    if (options.cpu_price) top.monthly_cost = *top.cores * *options.cpu_price * kHoursPerMonth;
  }
  if (options.cpu_price && !top.monthly_cost) {
    top.notes.emplace_back("a CPU price applies only to type cpu, over a known length of time");
  }
  if (options.memory_price && !top.monthly_cost) {
    top.notes.emplace_back("a memory price applies only to memory that is held, such as -t heap");
  }
}

}  // namespace pilotlight
