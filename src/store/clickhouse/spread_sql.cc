#include "store/clickhouse/spread_sql.h"

#include <fmt/format.h>

#include "profile/labels.h"
#include "store/clickhouse/sql.h"

namespace pilotlight::store::clickhouse {
namespace {

// Decimals without a fraction are the 128-bit integers that every release has. Division truncates.
std::string Wide(std::string_view number) { return fmt::format("toDecimal128({}, 0)", number); }

const std::string& Limb() {
  static const std::string base = Wide("4294967296");
  return base;
}

// PartOf's arithmetic, to the last digit. `name` is an alias for `amount`.
std::string PartSql(std::string_view amount, std::string_view name, const Pieces& pieces) {
  const std::string length = "greatest(span, toInt64(1))";
  const auto until = [&](std::string_view whole, std::string_view time) {
    return fmt::format("({0} / {2} * {3} + (({1} - {1} / {2} * {2}) * {3} + {4}) / {2})", whole,
                       name, Wide(length), Wide(fmt::format("{} - time", time)),
                       Wide(fmt::format("intDiv({}, 2) * if({} < 0, -1, 1)", length, name)));
  };
  return fmt::format("sum({} - {})", until(fmt::format("({} AS {})", amount, name), pieces.end),
                     until(name, pieces.start));
}

// The six value columns, summed over what PartOf gives each piece of a sum.
std::string SumsOfParts(const Pieces& pieces) {
  const std::string amount = fmt::format("(({1} * {0} + {2}) * {0} + {3}) * {0} + {4}", Limb(),
                                         Wide("sum3"), Wide("sum2"), Wide("sum1"), Wide("sum0"));
  // 2^120 makes a negative sum positive, to be cut into limbs, and is taken off the highest again.
  const std::string lifted = fmt::format("{} + {}", PartSql(amount, "amount", pieces),
                                         Wide("'1329227995784915872903807060280344576'"));
  return fmt::format(
      "toUInt64(({1} AS rest0) - (rest0 / {0} AS rest1) * {0}),"
      " toUInt64(rest1 - (rest1 / {0} AS rest2) * {0}),"
      " toUInt64(rest2 - (rest2 / {0} AS rest3) * {0}), toInt64(rest3) - 16777216,"
      " toUInt64({2}), sum(variance * (({3} - {4}) / greatest(span, toInt64(1))))",
      Limb(), lifted, PartSql(Wide("observations"), "counted", pieces), pieces.end, pieces.start);
}

// Without `at_blocks` there is one piece, in the block where it starts.
Pieces Cut(const SampleRows& rows, std::string_view condition, std::string_view end,
           TimeRange range, const Split& split, bool at_blocks) {
  Pieces pieces{.start = fmt::format("greatest(time, {})", Number(range.from)),
                .end = fmt::format("least({}, {})", end, Number(range.to))};
  pieces.block = BlockSql(pieces.start, range, split);
  std::string join;
  if (at_blocks && split.step != 0ns) {
    const std::string step = Number(split.step);
    // The join comes before WHERE, so rows that fail it must get no pieces.
    join = fmt::format(
        " ARRAY JOIN range(toUInt64(if({}, greatest(intDiv({} - 1 - {}, {}) + 1, toInt64(0)), 0)))"
        " AS turn",
        condition, pieces.end, pieces.block, step);
    pieces.block = fmt::format("({} + toInt64(turn) * {})", pieces.block, step);
    pieces.start = fmt::format("greatest({}, {})", pieces.start, pieces.block);
    pieces.end = fmt::format("least({}, {} + {})", pieces.end, pieces.block, step);
  }
  // An instant of a sum is never cut, and most are instants.
  pieces.from = fmt::format("{}{}{} WHERE {}{}", rows.table, join,
                            end == kSumEnd ? " PREWHERE span > 0" : "", condition, rows.filter);
  return pieces;
}

}  // namespace

std::string BlockSql(std::string_view time, TimeRange range, const Split& split) {
  if (split.step == 0ns) return Number(0);
  return fmt::format("({0} - ({0} - {1}) % {2})", time, Number(split.BlockOf(range.from)),
                     Number(split.step.count()));
}

std::string SampleRows::Reaching(TimeRange range, std::string_view end) const {
  const Time earliest = range.empty() ? range.to : range.from - max_span - 1ms;
  return fmt::format("({} AND {} AND {} > {})", condition, Within({earliest, range.to}), end,
                     Number(range.from));
}

std::string SampleRows::From(TimeRange range, std::string_view end) const {
  return fmt::format("{} WHERE {}{}", table, Reaching(range, end), filter);
}

std::array<Summed, 2> SumSamples(const SampleRows& rows, TimeRange range, const Split& split) {
  const std::string block = BlockSql("time", range, split);
  std::string whole = fmt::format("{} AND {} <= {}", Within(range), kSumEnd, Number(range.to));
  std::string cut = rows.Reaching(range, kSumEnd);
  if (split.spread && split.step != 0ns) {
    whole += fmt::format(" AND {} <= {} + {}", kSumEnd, block, Number(split.step));
  } else {
    cut += fmt::format(" AND (time < {} OR time >= {})", Number(range.from),
                       Number(range.to - rows.max_span - 1ms));
  }
  const Pieces pieces =
      Cut(rows, fmt::format("{} AND NOT ({})", cut, whole), kSumEnd, range, split, split.spread);
  return {{{block, std::string(kValueSums),
            fmt::format("{} WHERE {} AND {}{}", rows.table, rows.condition, whole, rows.filter)},
           {pieces.block, SumsOfParts(pieces), pieces.from}}};
}

Pieces CutGauges(const SampleRows& rows, TimeRange range, const Split& split) {
  return Cut(rows, rows.Reaching(range, kGaugeEnd), kGaugeEnd, range, split,
             /*at_blocks=*/true);
}

// What a product has over 32 bits goes to the next limb, so that any number of rows can be added.
std::string WeightedSums(const Pieces& pieces) {
  const std::string held =
      fmt::format("(intDiv({}, 1000000) - intDiv({}, 1000000))", pieces.end, pieces.start);
  const auto low = [&](int limb) {
    return fmt::format("bitAnd(sum{} * toUInt64({}), 4294967295)", limb, held);
  };
  const auto high = [&](int limb) {
    return fmt::format("bitShiftRight(sum{} * toUInt64({}), 32)", limb, held);
  };
  return fmt::format(
      "sum({0}), sum({1} + {2}), sum({3} + {4}), sum(toInt64({5}) + sum3 * {6}),"
      " sum(observations * (turn = 0)), sum(variance * {6})",
      low(0), high(0), low(1), high(1), low(2), high(2), held);
}

std::string KeptLabels(std::string_view condition) {
  return fmt::format(
      "arrayFilter(name -> {0}, label_names) AS kept_names,"
      " arrayFilter((value, name) -> {0}, label_values, label_names) AS kept_values",
      condition);
}

std::string IsNotCaptured() { return LabelValue(labels::kSource) + " != 'capture'"; }

}  // namespace pilotlight::store::clickhouse
