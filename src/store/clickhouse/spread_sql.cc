#include "store/clickhouse/spread_sql.h"

#include "store/clickhouse/connection.h"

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
  return fmt::format("sum({} - {})", until(fmt::format("({} AS {})", amount, name), pieces.to),
                     until(name, pieces.from));
}

}  // namespace

std::string BlockSql(std::string_view time, TimeRange range, const Split& split) {
  if (split.step == 0ns) return Number(0);
  return fmt::format("({0} - ({0} - {1}) % {2})", time, Number(split.BlockOf(range.from)),
                     Number(split.step.count()));
}

Pieces CutSpan(std::string_view end, std::string_view number, TimeRange range, const Split& split,
               bool at_blocks) {
  const std::string from = fmt::format("greatest(time, {})", Number(range.from));
  const std::string to = fmt::format("least({}, {})", end, Number(range.to));
  const std::string first = BlockSql(from, range, split);
  if (!at_blocks || split.step == 0ns) return {"1", first, from, to};
  const std::string step = Number(split.step.count());
  const std::string block = fmt::format("({} + toInt64({}) * {})", first, number, step);
  return {fmt::format("greatest(intDiv({} - 1 - {}, {}) + 1, toInt64(0))", to, first, step), block,
          fmt::format("greatest({}, {})", from, block),
          fmt::format("least({}, {} + {})", to, block, step)};
}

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
      Limb(), lifted, PartSql(Wide("observations"), "counted", pieces), pieces.to, pieces.from);
}

}  // namespace pilotlight::store::clickhouse
