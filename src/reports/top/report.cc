#include "reports/top/report.h"

#include <cmath>

#include "analysis/tally.h"
#include "analysis/units.h"
#include "base/text.h"
#include "profile/stack_reader.h"
#include "query/explain_empty.h"
#include "query/measures.h"
#include "query/observation.h"
#include "query/stacks.h"
#include "reports/top/text.h"

namespace pilotlight {
namespace {

Result<bool> ParseSort(std::string_view text) {
  if (text == "self" || text == "total") return text == "total";
  return Fail(ErrorCode::kUsage, "cannot sort by '{}'; choose self or total", text);
}

Result<double> ParsePrice(std::string_view text) {
  const std::optional<double> price = ParseNumber<double>(text);
  if (price && *price >= 0 && std::isfinite(*price)) return *price;
  return Fail(ErrorCode::kUsage, "'{}' is not a price; write a plain number, like 0.04", text);
}

Result<> AddAverages(Querier& querier, const Selection& selection, const TopOptions& options,
                     Top& top) {
  constexpr double kMinObservedShare = 0.9;  // Pushes never quite meet.
  ASSIGN_OR_RETURN(const Observation observation, Observe(querier, selection));
  const Duration counted = observation.Counted();
  const Duration observed = observation.observed.LengthWithin(observation.range);
  Price(top, counted, options);
  if (observation.range.length() <= 1ms || observed == 0ns) return {};
  top.observed_share = ToSeconds(observed) / ToSeconds(observation.range.length());
  if (const Duration down = observation.range.length() - counted; down >= 1s) {
    top.notes.push_back(
        fmt::format("the profiler was not running for {} of this time, which averages leave out",
                    FormatDuration(down)));
  }
  std::string meanwhile;
  if (top.cores) {
    top.while_observed = *top.cores * ToSeconds(counted) / ToSeconds(observed);
    meanwhile = FormatNumber(*top.while_observed) + " cores";
  } else if (top.type.aggregation == Aggregation::kGauge) {
    Selection own = selection;
    own.while_observed = true;
    ASSIGN_OR_RETURN(const Profile totals, querier.Totals(own));
    if (top.gib) top.while_observed = std::ldexp(InUnit(totals.Total().sum, totals.type), -30);
    if (totals.Total().sum > 1.1 * top.total)
      meanwhile = FormatSum(totals.Total().sum, totals.type);
  }
  if (!meanwhile.empty() && (!top.cores || observed < kMinObservedShare * counted)) {
    top.notes.push_back(
        fmt::format("these samples are from only a part of the time range, in which they came to "
                    "{}; the average takes the rest as zero",
                    meanwhile));
  }
  return {};
}

void DescribeRow(FieldVisitor& fields, const Top& top, Top::Row& row) {
  fields.Field("name", row.name);
  fields.FieldIf(top.by.kind == Grouping::Kind::kLine, "function", row.function,
                 "A line's name is `FILE:LINE`, and it has a function");
  fields.FieldIf(
      top.by.kind != Grouping::Kind::kLabel, "kind", OneOf{row.kind, kFrameKindNames},
      "`native`, `kernel`, `managed` (interpreted or JIT-compiled) or `named` (imported)");
  fields.Field("self", row.self);
  fields.Field("total", row.total, "The total includes callees");
  fields.Field("self_share", row.self_share);
  fields.Field("total_share", row.total_share, "Estimates");
  fields.ObjectOrNull("rank", row.ranks, "Null without sample counts", [&](Top::Ranks& ranks) {
    fields.Field("low", ranks.best);
    fields.Field("high", ranks.worst, "The ranks that the samples leave open");
  });
  for (const auto& [name, whole] : {std::pair("cores", top.cores), std::pair("gib", top.gib),
                                    std::pair("monthly_cost", top.monthly_cost)}) {
    fields.FieldIf(whole.has_value(), fmt::format("self_{}", name),
                   row.self_share.Times(whole.value_or(0)));
    fields.FieldIf(whole.has_value(), fmt::format("total_{}", name),
                   row.total_share.Times(whole.value_or(0)), "Estimates");
  }
}

}  // namespace

Result<Top> QueryTop(Querier& querier, const Selection& selection, const TopOptions& options) {
  const Grouping& by = options.by;
  Tallier tallier(by, selection.own);
  QualityMeter meter;
  Int128 unfiltered_total = 0;
  std::vector<std::string> notes;
  RETURN_IF_ERROR(
      FoldStacks(querier, selection,
                 {.blocks = true, .lines = by.kind == Grouping::Kind::kLine, .label = by.label},
                 [&](const Stacks& part, bool first) {
                   if (first)
                     std::tie(tallier, meter, unfiltered_total) =
                         std::tuple(Tallier(by, selection.own), QualityMeter(), 0);
                   tallier.Add(part.profile, part.profile.rows);
                   meter.Add(part.profile);
                   unfiltered_total += part.unfiltered_total.sum;
                   notes = part.profile.notes;
                 }));
  const Tally tally = std::move(tallier).Finish();
  const bool is_empty = tally.entries.empty();
  // A table of labels needs no stacks, and so says nothing of them.
  const Quality quality = by.label.empty() ? meter.Get() : Quality{meter.Get().samples};
  Top top = RankTally(tally, quality, std::move(notes), options);
  RETURN_IF_ERROR(AddAverages(querier, selection, options, top));
  if (!selection.filter.empty()) top.unfiltered_total = unfiltered_total;
  ASSIGN_OR_RETURN(const SampleLoss lost, ReadLostSamples(querier, selection));
  top.quality.lost_samples = lost.count;
  if (is_empty) top.notes.push_back(ExplainEmpty(querier, selection));
  if (!by.label.empty() && !options.match && top.row_count == 1 &&
      top.rows.front().name == kNoLabelValue) {
    top.notes.push_back(
        ExplainEmpty(querier, selection.Unfiltered().With(Matcher::NotEqual(by.label, ""))));
  }
  return top;
}

void DescribeQuality(FieldVisitor& fields, Quality& quality) {
  fields.Field("samples", quality.samples, "How many were read; null if the data does not say");
  fields.Field("lost_samples", quality.lost_samples,
               "Of the whole capture; null for other tools' data");
  fields.Field("whole_share", Nullable(quality.whole_share));
  fields.Field("named_share", Nullable(quality.named_share),
               "Of stacks, those that reach their root; of frames, those with a name");
}

void DescribeTop(FieldVisitor& fields, Top& top) {
  fields.Type(top.type);
  fields.Field("by", top.by, "What a row is");
  fields.Field("total", top.total);
  fields.FieldIfSet("unfiltered_total", top.unfiltered_total,
                    "Of the selection, and with a filter what it was before that");
  DescribeQuality(fields, top.quality);
  fields.Range(top.range, "The part of the range that has data");
  fields.FieldIfSet("cores", top.cores);
  fields.FieldIfSet("gib", top.gib);
  fields.FieldIfSet("monthly_cost", top.monthly_cost, "The total as resources, where that applies");
  fields.Field("observed_share", Nullable(top.observed_share),
               "The share of that range in which capture ran or a pushed profile lasted");
  fields.FieldIfSet("while_observed", top.while_observed,
                    "`cores` or `gib`, on average over the time that has such samples");
  fields.Field("row_count", top.row_count, "Before `n`");
  fields.Notes(top.notes);
  fields.Objects("rows", top.rows, "Largest first",
                 [&](Top::Row& row) { DescribeRow(fields, top, row); });
}

void TopReport::DeclareOptions(Flags& flags) {
  DeclareGrouping(flags, options_.by);
  DeclareLimit(flags, "-n,--rows", "How many rows; 0 for all (20, or all with --json)",
               options_.limit);
  flags.AddParsed("--sort", "KEY", "self (default) or total", options_.by_total, ParseSort).words =
      "self total";
  flags.AddSwitch("--by-total", "The same as `sort=total`", options_.by_total).url_only = true;
  flags
      .AddParsed("--match", "REGEX", "Only rows whose name matches; their shares stay as they are",
                 options_.match, Pattern::Compile)
      .url_only = true;
  flags.AddParsed("--cpu-price", "PRICE", "Of a core-hour; adds the cost a month",
                  options_.cpu_price, ParsePrice);
  flags.AddParsed("--memory-price", "PRICE", "Of a GiB-hour; adds the cost a month",
                  options_.memory_price, ParsePrice);
}

Result<Top> TopReport::Compute(const Input& input, ReportContext&) {
  return QueryTop(input.querier, input.selection, options_);
}

void TopReport::Describe(FieldVisitor& fields) { DescribeTop(fields, result_); }

void TopReport::Print(Terminal& terminal, std::string_view) const { PrintTop(terminal, result_); }

}  // namespace pilotlight
