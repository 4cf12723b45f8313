#include "store/clickhouse/statements.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "profile/labels.h"
#include "store/clickhouse/spread_sql.h"
#include "store/tier_plan.h"

namespace pilotlight::store::clickhouse {
namespace {

std::string Condition(const Matcher& matcher) {
  // A missing label is at index zero, which gives the empty string.
  const std::string value =
      matcher.name() == labels::kService
          ? "service"
          : fmt::format("label_values[indexOf(label_names, {})]", Quote(matcher.name()));
  const bool negated =
      matcher.op() == Matcher::Op::kNotEqual || matcher.op() == Matcher::Op::kNotMatch;
  if (matcher.op() == Matcher::Op::kEqual || matcher.op() == Matcher::Op::kNotEqual) {
    return fmt::format("{} {} {}", value, negated ? "!=" : "=", Quote(matcher.value()));
  }
  return fmt::format("{}match({}, {})", negated ? "NOT " : "", value,
                     Quote(fmt::format("^(?s:{})$", matcher.value())));
}

std::string Within(TimeRange range) {
  return fmt::format("(time >= {} AND time < {})", Number(range.from), Number(range.to));
}

// The whole cells within `range`. If there are none, an empty range at its start.
TimeRange WholeCells(Tier tier, TimeRange range) {
  const TimeRange cells{CellOf(tier, range.from - 1ns).to, CellOf(tier, range.to).from};
  return cells.empty() ? TimeRange{range.from, range.from} : cells;
}

// What lies in `outer`, but not in `inner`.
std::string Around(TimeRange inner, TimeRange outer) {
  return fmt::format("({} OR {})", Within({outer.from, inner.from}), Within({inner.to, outer.to}));
}

bool BlocksHoldWholeCells(Tier tier, const Split& split) {
  return split.step == 0ns ||
         (split.step % StepOf(tier) == 0ns && split.origin == CellOf(tier, split.origin).from);
}

// The condition on a label's `name` under which the split keeps it.
std::string Keeps(const Split& split) {
  if (split.all_labels) return "length(name) >= 0";
  return split.labels.empty() ? "length(name) < 0"
                              : fmt::format("has({}, name)", QuoteArray(split.labels));
}

}  // namespace

Statements::Statements(const Schema& schema, const View& view, const Query& query)
    : schema_(schema),
      view_(view),
      query_(query),
      range_(query.range.Intersect({std::max(view.horizon, Time()), kStorableTime.to})) {
  if (range_.empty()) range_ = {Time(), Time()};
  for (const Matcher& matcher : query.selector.matchers) selector_ += " AND " + Condition(matcher);
}

std::string Statements::Observed(std::string_view type) const {
  return fmt::format(
      "SELECT min(time), max(time + span), max(span) FROM {} WHERE kind = {} AND day >= {}{}"
      " AND time < {} AND time + span > {}{}",
      schema_.Table("samples"), Index(kWatched), first_day(),
      type.empty() ? "" : " AND type = " + Quote(type), Number(range_.to), Number(range_.from),
      view_.visible);
}

std::string Statements::Selected(const ProfileType& type, TimeRange range) const {
  const Time earliest = range.empty() ? range.to : range.from - max_span_;
  return fmt::format("(kind = {} AND day >= {} AND type = {} AND {} AND {} > {}{})", Index(kSample),
                     first_day(), Quote(type.name), Within({earliest, range.to}),
                     type.aggregation == Aggregation::kSum ? kSumEnd : kGaugeEnd,
                     Number(range.from), selector_);
}

std::string Statements::Labels(std::span<const ProfileType> types) const {
  std::vector<std::string> choices;
  for (const ProfileType& type : types) choices.push_back(Selected(type, range_));
  return fmt::format(
      "SELECT DISTINCT name, value FROM (SELECT DISTINCT label_names, label_values FROM {}"
      " WHERE ({}){})"
      " ARRAY JOIN label_names AS name, label_values AS value",
      schema_.Table("samples"), JoinText(choices, " OR "), view_.visible);
}

// FINAL is what makes a batch that was inserted twice count once.
std::string Statements::Samples(const ProfileType& type, std::size_t limit) const {
  return fmt::format(
      "SELECT time, span, scale, label_names, label_values, stack_low, stack_high, {} FROM {} FINAL"
      " WHERE {}{} LIMIT {}",
      kValueColumns, schema_.Table("samples"), Selected(type, range_), view_.visible,
      std::min<std::size_t>(limit, INT32_MAX) + 1);
}

bool Statements::SuitsRollups(const ProfileType& type, const Split& split) const {
  const auto asked_for = [&](std::string_view name) {
    return query_.selector.Mentions(name) || std::ranges::count(split.labels, name) != 0;
  };
  return type.aggregation == Aggregation::kSum && !split.all_labels &&
         std::ranges::none_of(kShortLivedLabels, asked_for) &&
         BlocksHoldWholeCells(Tier::kHour, split) && !WholeCells(Tier::kHour, range_).empty();
}

std::vector<std::string> Statements::Sums(const ProfileType& type, const Split& split,
                                          bool with_stacks, const Runs& runs) const {
  if (type.aggregation == Aggregation::kGauge) return {GaugeSums(type, split, with_stacks)};
  std::vector<std::string> statements;
  const auto add = [&](std::string_view block, std::string_view sums, std::string_view from) {
    const bool labelled = split.all_labels || !split.labels.empty();
    statements.push_back(fmt::format(
        "SELECT {} AS block, toInt64(0), toUInt8(0), scale, {}, {}, {} FROM {}"
        " GROUP BY scale{}{}{}",
        block, labelled ? KeptLabels(Keeps(split)) : "emptyArrayString(), emptyArrayString()",
        with_stacks ? "stack_low, stack_high" : "toUInt64(0), toUInt64(0)", sums, from,
        split.step != 0ns ? ", block" : "", labelled ? ", kept_names, kept_values" : "",
        with_stacks ? ", stack_low, stack_high" : ""));
  };
  const std::string block = BlockSql("time", range_, split);
  // Most samples lie within the range and one block, and need none of the arithmetic of the rest.
  const auto add_samples = [&](TimeRange range, std::string_view days) {
    if (range.empty()) return;
    const std::string table = schema_.Table("samples");
    const std::string selected = fmt::format("{}{}", Selected(type, range), days);
    std::string whole = fmt::format("{} AND {} <= {}", Within(range), kSumEnd, Number(range.to));
    std::string cut = Around({range.from, std::max(range.from, range.to - max_span_)},
                             {range.from - max_span_, range.to});
    if (split.spread && split.step != 0ns) {
      whole += fmt::format(" AND {} <= {} + {}", kSumEnd, block, Number(split.step.count()));
      cut = "1";
    }
    add(block, kValueSums,
        fmt::format("{} FINAL WHERE {} AND {}{}", table, selected, whole, view_.visible));
    const Pieces pieces = CutSpan(kSumEnd, "turn", range, split, split.spread);
    add(pieces.block, SumsOfParts(pieces),
        fmt::format("{0} FINAL ARRAY JOIN range(toUInt64(if({1}, {2}, 0))) AS turn WHERE {1}{3}",
                    table, fmt::format("{} AND {} AND NOT ({})", selected, cut, whole),
                    pieces.count, view_.visible));
  };
  if (runs.empty()) {
    add_samples(range_, "");
    return statements;
  }

  const std::string days = NumberList(std::views::keys(runs));
  const TimeRange hours = WholeCells(Tier::kHour, range_);
  const TimeRange whole_days = BlocksHoldWholeCells(Tier::kDay, split)
                                   ? WholeCells(Tier::kDay, hours)
                                   : TimeRange{hours.from, hours.from};
  add_samples(range_, " AND day NOT IN " + days);
  add_samples({range_.from, hours.from}, " AND day IN " + days);
  add_samples({hours.to, range_.to}, " AND day IN " + days);
  add(block, kValueSums,
      fmt::format("{} FINAL WHERE run IN {} AND type = {}{}"
                  " AND (tier = {} AND {} OR tier = {} AND {})",
                  schema_.Table("rollups"), NumberList(std::views::values(runs)), Quote(type.name),
                  selector_, Index(Tier::kHour), Around(whole_days, hours), Index(Tier::kDay),
                  Within(whole_days)));
  return statements;
}

std::vector<std::string> Statements::Coverage(const ProfileType& type, const Runs& runs) const {
  const auto unite = [](std::string_view end, std::string_view from) {
    return fmt::format(
        "SELECT {} FROM (SELECT DISTINCT time AS span_start, {} AS span_end FROM {})"
        " GROUP BY intDiv(span_start, {})",
        kUnitedSpans, end, from, Number(StepOf(Tier::kHour).count()));
  };
  const std::string samples =
      fmt::format("{} WHERE {} AND {}{}", schema_.Table("samples"), Selected(type, range_),
                  CountsAsCoverage(type), view_.visible);
  if (runs.empty()) return {unite("time + span", samples)};
  return {unite("time + span", samples + " AND day NOT IN " + NumberList(std::views::keys(runs))),
          unite("time + toInt64(sum0)",
                fmt::format("{} WHERE run IN {} AND tier = {} AND type = {}{} AND time < {}"
                            " AND time + toInt64(sum0) > {}",
                            schema_.Table("rollups"), NumberList(std::views::values(runs)),
                            kCoverageTier, Quote(type.name), selector_, Number(range_.to),
                            Number(range_.from)))};
}

// Each sample is joined with the blocks that it reaches into, twice: for its value, and for the
// time that it covers. Both come from one statement, so that they are of the same samples.
std::string Statements::GaugeSums(const ProfileType& type, const Split& split,
                                  bool with_stacks) const {
  const Pieces pieces = CutSpan(kGaugeEnd, "intDiv(turn, 2)", range_, split, /*at_blocks=*/true);
  return fmt::format(
      "SELECT if(role, {1}, {0}) AS block, {2} - {1} AS held, toUInt8(turn % 2) AS role, scale, "
      "{3},"
      " stack_low * ({4} AND NOT role) AS low, stack_high * ({4} AND NOT role) AS high,"
      " sum(sum0), sum(sum1), sum(sum2), sum(sum3), sum(observations * (turn = 0)), sum(variance)"
      " FROM {5} FINAL ARRAY JOIN range(toUInt64(if({7}, 2 * {6}, 0))) AS turn WHERE {7}{8}"
      " GROUP BY block, held, role, scale, kept_names, kept_values, low, high",
      pieces.block, pieces.from, pieces.to, KeptLabels(Keeps(split)), with_stacks ? 1 : 0,
      schema_.Table("samples"), pieces.count, Selected(type, range_), view_.visible);
}

}  // namespace pilotlight::store::clickhouse
