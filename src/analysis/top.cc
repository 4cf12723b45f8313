#include "analysis/top.h"

#include <algorithm>
#include <cmath>

#include "analysis/json_fields.h"
#include "analysis/stack_reader.h"
#include "analysis/statistics/intervals.h"
#include "analysis/tally.h"
#include "analysis/units.h"
#include "base/text.h"

namespace pilotlight {
namespace {

// Two intervals of this level fail to overlap about 5% of the time when the truths are equal.
constexpr double kRankAlpha = 0.166;
constexpr double kHoursPerMonth = 730;

Estimate ShareOf(const Tally& tally, const Tally::Amount& amount, double alpha = kAlpha) {
  return EstimateShare(amount.value, tally.all.value, tally.ShareScatter(amount), alpha);
}

// `shares` are those of all entries in order; the rows are the first of them.
void Rank(const std::vector<Estimate>& shares, std::vector<Top::Row>& rows) {
  if (!std::ranges::all_of(shares, &Estimate::has_interval)) return;
  std::vector<double> lows;
  std::vector<double> highs;
  for (const Estimate& share : shares) {
    lows.push_back(share.low);
    highs.push_back(share.high);
  }
  std::ranges::sort(lows);
  std::ranges::sort(highs);
  for (std::size_t at = 0; at < rows.size(); ++at) {
    rows[at].best_rank = 1 + (lows.end() - std::ranges::upper_bound(lows, shares[at].high));
    rows[at].worst_rank = highs.end() - std::ranges::lower_bound(highs, shares[at].low);
  }
}

std::optional<Usage> UsageOf(const Top& top, const TopOptions& options) {
  const ProfileType& type = top.type;
  const double total = InUnit(top.total, type);
  const auto usage = [](std::string_view unit, double amount, std::optional<double> price) {
    return Usage{unit, amount,
                 price ? std::optional(amount * *price * kHoursPerMonth) : std::nullopt};
  };
  if (type.unit == "bytes" && type.aggregation == Aggregation::kGauge) {
    return usage("gib", std::ldexp(total, -30), options.memory_price);
  }
  // A file without times has all its samples in one instant.
  if (type.name == "cpu" && type.unit == "nanoseconds" && top.range.length() > 1ms) {
    return usage("cores", total / static_cast<double>(top.range.length().count()),
                 options.cpu_price);
  }
  return std::nullopt;
}

void NoteUnusedPrices(const TopOptions& options, Top& top) {
  const std::string_view unit = top.usage ? top.usage->unit : "";
  if (options.cpu_price && unit != "cores" && !(options.memory_price && unit == "gib")) {
    top.notes.emplace_back("a CPU price applies only to type cpu, over a known length of time");
  }
  if (options.memory_price && unit != "gib" && !(options.cpu_price && unit == "cores")) {
    top.notes.emplace_back("a memory price applies only to memory that is held, such as -t heap");
  }
}

void WriteRow(JsonWriter& json, const Top& top, const Top::Row& row) {
  json.BeginObject().Field("name", row.name);
  if (top.by.kind == Grouping::Kind::kLine) json.Field("function", row.function);
  if (top.by.kind != Grouping::Kind::kLabel) json.Field("kind", KindName(row.kind));
  json.Key("self").WriteDecimal(row.self, top.type.scale);
  json.Key("total").WriteDecimal(row.total, top.type.scale);
  WriteJson(json.Key("self_share"), row.self_share);
  WriteJson(json.Key("total_share"), row.total_share);
  if (json.Key("rank"); row.best_rank == 0) {
    json.Write(nullptr);
  } else {
    json.BeginObject().Field("low", row.best_rank).Field("high", row.worst_rank).EndObject();
  }
  const auto write_parts = [&](std::string_view name, double whole) {
    WriteJson(json.Key(fmt::format("self_{}", name)), row.self_share.Times(whole));
    WriteJson(json.Key(fmt::format("total_{}", name)), row.total_share.Times(whole));
  };
  if (top.usage) write_parts(top.usage->unit, top.usage->amount);
  if (top.usage && top.usage->monthly_cost) write_parts("monthly_cost", *top.usage->monthly_cost);
  json.EndObject();
}

}  // namespace

Result<double> ParsePrice(std::string_view text) {
  const std::optional<double> price = ParseNumber<double>(text);
  if (price && *price >= 0 && std::isfinite(*price)) return *price;
  return Fail(ErrorCode::kUsage, "'{}' is not a price; write a plain number, like 0.04", text);
}

Top ComputeTop(const Profile& profile, const TopOptions& options) {
  Tally tally = TallyProfile(profile, options.by);
  const auto ranked = options.by_total ? &Tally::Entry::total : &Tally::Entry::self;
  const auto other = options.by_total ? &Tally::Entry::self : &Tally::Entry::total;
  std::ranges::sort(tally.entries, {}, [&](const Tally::Entry& entry) {
    return std::tuple(-(entry.*ranked).value.sum, -(entry.*other).value.sum,
                      std::string_view(entry.name));
  });

  Top top{.type = profile.type,
          .by = options.by,
          .range = profile.range,
          .total = tally.all.value.sum,
          .quality = QualityOf(profile),
          .row_count = tally.entries.size(),
          .notes = profile.notes};
  std::vector<Estimate> rank_shares;
  for (Tally::Entry& entry : tally.entries) {
    rank_shares.push_back(ShareOf(tally, entry.*ranked, kRankAlpha));
    if (options.limit != 0 && top.rows.size() == options.limit) continue;
    top.rows.push_back({std::move(entry.name), std::move(entry.function), entry.kind,
                        entry.self.value.sum, entry.total.value.sum, ShareOf(tally, entry.self),
                        ShareOf(tally, entry.total)});
  }
  Rank(rank_shares, top.rows);
  top.usage = UsageOf(top, options);
  NoteUnusedPrices(options, top);
  if (!top.quality.samples) {
    top.notes.emplace_back("the data does not say how many samples it holds, so no intervals");
  }
  return top;
}

Result<Top> QueryTop(Source& source, const Selection& selection, const TopOptions& options) {
  ASSIGN_OR_RETURN(Profile profile, ReadInBlocks(source, selection.query, options.by));
  const Int128 unfiltered_total = profile.Total().sum;
  selection.filter.Apply(profile);
  Top top = ComputeTop(profile, options);
  if (!selection.filter.empty()) top.unfiltered_total = unfiltered_total;
  ASSIGN_OR_RETURN(top.quality.lost_samples,
                   ReadLostSamples(source, selection.query, top.type.name));
  if (top.rows.empty()) top.notes.push_back(ExplainEmpty(source, selection));
  if (options.by.kind == Grouping::Kind::kLabel && top.row_count == 1 &&
      top.rows.front().name == kNoLabelValue) {
    Selection labelled{selection.query};
    ASSIGN_OR_RETURN(const Matcher any,
                     Matcher::Make(options.by.label, Matcher::Op::kNotEqual, ""));
    labelled.query.selector.matchers.push_back(any);
    top.notes.push_back(ExplainEmpty(source, labelled));
  }
  return top;
}

void WriteJson(JsonWriter& json, const Top& top) {
  WriteTypeFields(json.BeginObject(), top.type);
  json.Field("by", top.by.ToString()).Key("total").WriteDecimal(top.total, top.type.scale);
  if (top.unfiltered_total) {
    json.Key("unfiltered_total").WriteDecimal(*top.unfiltered_total, top.type.scale);
  }
  WriteFields(json, top.quality);
  WriteRangeFields(json, top.range);
  if (top.usage) json.Field(top.usage->unit, top.usage->amount);
  if (top.usage && top.usage->monthly_cost) json.Field("monthly_cost", top.usage->monthly_cost);
  json.Field("row_count", top.row_count).Key("notes").WriteArray(top.notes);
  json.Key("rows").BeginArray();
  for (const Top::Row& row : top.rows) WriteRow(json, top, row);
  json.EndArray().EndObject();
}

}  // namespace pilotlight
