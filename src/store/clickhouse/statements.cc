#include "store/clickhouse/statements.h"

#include <algorithm>

#include "base/text.h"
#include "profile/labels.h"
#include "store/clickhouse/rollups.h"
#include "store/tier_plan.h"

namespace pilotlight::store::clickhouse {
namespace {

// Where a gauge's sample stops holding, as GaugeRange has it.
constexpr std::string_view kGaugeEnd = "time + greatest(span, toInt64(1000000))";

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

std::string Statements::Watched(std::string_view type) const {
  return fmt::format(
      "SELECT min(time), max(time + span) FROM {} WHERE kind = {} AND day >= {}{}"
      " AND time < {} AND time + span > {}{}",
      schema_.Table("samples"), Index(kWatched), first_day(),
      type.empty() ? "" : " AND type = " + Quote(type), Number(range_.to), Number(range_.from),
      view_.visible);
}

std::string Statements::Selected(const ProfileType& type) const {
  const std::string in_range =
      type.aggregation == Aggregation::kSum || range_.empty()
          ? Within(range_)
          : fmt::format("{} AND {} > {}", Within({range_.from - kMaxGaugeSpan, range_.to}),
                        kGaugeEnd, Number(range_.from));
  return fmt::format("(kind = {} AND day >= {} AND type = {} AND {}{})", Index(kSample),
                     first_day(), Quote(type.name), in_range, selector_);
}

// FINAL is what makes a batch that was inserted twice count once.
std::string Statements::FromSamples(const ProfileType& type) const {
  return fmt::format("{} FINAL WHERE {}{}", schema_.Table("samples"), Selected(type),
                     view_.visible);
}

std::string Statements::Labels(std::span<const ProfileType> types) const {
  std::vector<std::string> choices;
  for (const ProfileType& type : types) choices.push_back(Selected(type));
  return fmt::format(
      "SELECT DISTINCT name, value FROM (SELECT DISTINCT label_names, label_values FROM {}"
      " WHERE ({}){})"
      " ARRAY JOIN label_names AS name, label_values AS value",
      schema_.Table("samples"), JoinText(choices, " OR "), view_.visible);
}

std::string Statements::Samples(const ProfileType& type, std::size_t limit) const {
  return fmt::format(
      "SELECT time, span, scale, label_names, label_values, stack_low, stack_high, {} FROM {}"
      " LIMIT {}",
      kValueColumns, FromSamples(type), std::min<std::size_t>(limit, INT32_MAX) + 1);
}

std::string Statements::BlockOf(std::string_view time, const Split& split) const {
  if (split.step == 0ns) return Number(0);
  return fmt::format("({0} - ({0} - {1}) % {2})", time, Number(split.BlockOf(range_.from)),
                     Number(split.step.count()));
}

bool Statements::SuitsRollups(const ProfileType& type, const Split& split) const {
  const auto asked_for = [&](std::string_view name) {
    return query_.selector.Mentions(name) || std::ranges::count(split.labels, name) != 0;
  };
  return type.aggregation == Aggregation::kSum && !split.all_labels &&
         std::ranges::none_of(kShortLivedLabels, asked_for) &&
         BlocksHoldWholeCells(Tier::kHour, split) && !WholeCells(Tier::kHour, range_).empty();
}

std::vector<std::string> Statements::Sums(
    const ProfileType& type, const Split& split, bool with_stacks,
    const std::map<std::uint32_t, std::uint64_t>& runs) const {
  if (type.aggregation == Aggregation::kGauge) return {GaugeSums(type, split, with_stacks)};
  const auto sums = [&](const std::string& from) {
    const bool labelled = split.all_labels || !split.labels.empty();
    return fmt::format(
        "SELECT {} AS block, toInt64(0), toUInt8(0), scale, {}, {}, {} FROM {} GROUP BY "
        "scale{}{}{}",
        BlockOf("time", split),
        labelled ? KeptLabels(Keeps(split)) : "emptyArrayString(), emptyArrayString()",
        with_stacks ? "stack_low, stack_high" : "toUInt64(0), toUInt64(0)", kValueSums, from,
        split.step != 0ns ? ", block" : "", labelled ? ", kept_names, kept_values" : "",
        with_stacks ? ", stack_low, stack_high" : "");
  };
  if (runs.empty()) return {sums(FromSamples(type))};

  std::vector<std::uint32_t> days;
  std::vector<std::uint64_t> ids;
  for (const auto& [day, run] : runs) {
    days.push_back(day);
    ids.push_back(run);
  }
  const TimeRange hours = WholeCells(Tier::kHour, range_);
  const TimeRange whole_days = BlocksHoldWholeCells(Tier::kDay, split)
                                   ? WholeCells(Tier::kDay, hours)
                                   : TimeRange{hours.from, hours.from};
  return {sums(fmt::format("{} AND day NOT IN {}", FromSamples(type), NumberList(days))),
          sums(fmt::format("{} AND day IN {} AND {}", FromSamples(type), NumberList(days),
                           Around(hours, range_))),
          sums(fmt::format("{} FINAL WHERE run IN {} AND type = {}{}"
                           " AND (tier = {} AND {} OR tier = {} AND {})",
                           schema_.Table("rollups"), NumberList(ids), Quote(type.name), selector_,
                           Index(Tier::kHour), Around(whole_days, hours), Index(Tier::kDay),
                           Within(whole_days)))};
}

// Each sample is joined with the blocks that it reaches into, twice: for its value, and for the
// time that it covers. Both come from one statement, so that they are of the same samples.
std::string Statements::GaugeSums(const ProfileType& type, const Split& split,
                                  bool with_stacks) const {
  const bool blocks = split.step != 0ns;
  const std::string step = Number(split.step.count());
  const std::string from = fmt::format("greatest(time, {})", Number(range_.from));
  const std::string to = fmt::format("least({}, {})", kGaugeEnd, Number(range_.to));
  const std::string first = BlockOf(from, split);
  const std::string pieces =
      blocks ? fmt::format("greatest(intDiv({} - 1 - {}, {}) + 1, toInt64(0))", to, first, step)
             : "1";
  const std::string block =
      blocks ? fmt::format("({} + toInt64(intDiv(turn, 2)) * {})", first, step) : first;
  const std::string start = blocks ? fmt::format("greatest({}, {})", from, block) : from;
  const std::string stop = blocks ? fmt::format("least({}, {} + {})", to, block, step) : to;
  return fmt::format(
      "SELECT if(role, {1}, {0}) AS block, {2} - {1} AS held, toUInt8(turn % 2) AS role, scale, "
      "{3},"
      " stack_low * ({4} AND NOT role) AS low, stack_high * ({4} AND NOT role) AS high,"
      " sum(sum0), sum(sum1), sum(sum2), sum(sum3), sum(observations * (turn = 0)), sum(variance)"
      " FROM {5} FINAL ARRAY JOIN range(toUInt64(if({7}, 2 * {6}, 0))) AS turn WHERE {7}{8}"
      " GROUP BY block, held, role, scale, kept_names, kept_values, low, high",
      block, start, stop, KeptLabels(Keeps(split)), with_stacks ? 1 : 0, schema_.Table("samples"),
      pieces, Selected(type), view_.visible);
}

}  // namespace pilotlight::store::clickhouse
