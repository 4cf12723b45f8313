#include "store/clickhouse/statements.h"

#include <algorithm>

namespace pilotlight::store::clickhouse {
namespace {

std::string Is(const ProfileType& type) { return "type = " + Quote(type.name); }

std::string_view EndOf(Aggregation aggregation) {
  return aggregation == Aggregation::kSum ? kSumEnd : kGaugeEnd;
}

// `held` is the second column, and the sums are grouped by it unless it is a literal.
std::string SelectSummed(const Summed& summed, const Split& split, bool with_stacks,
                         std::string_view held, bool by_block, bool by_held = false) {
  const bool labelled = split.all_labels || !split.labels.empty();
  std::string labels = "emptyArrayString(), emptyArrayString()";
  if (labelled) {
    labels = split.all_labels ? kAllLabels
                              : KeptLabels(fmt::format("has({}, name)", QuoteArray(split.labels)));
  }
  return fmt::format(
      "SELECT {} AS block, {} AS held, scale, {}, {}, {} FROM {}"
      " GROUP BY scale{}{}{}{}",
      summed.block, held, labels,
      with_stacks ? "stack_low, stack_high" : "toUInt64(0), toUInt64(0)", summed.values,
      summed.from, by_block ? ", block" : "", by_held ? ", held" : "",
      labelled ? ", kept_names, kept_values" : "", with_stacks ? ", stack_low, stack_high" : "");
}

std::string ValueSums(std::string_view count) {
  return fmt::format("sum(sum0), sum(sum1), sum(sum2), sum(sum3), sum({}), sum(variance)", count);
}

// A gauge's cells are weighted by milliseconds. A snapshot counts where the query first sees it.
std::string SelectCells(const Plan& plan, const ProfileType& type, const Split& split,
                        bool with_stacks, Summed cells, bool by_block) {
  const bool is_gauge = type.aggregation == Aggregation::kGauge;
  cells.values = ValueSums(
      is_gauge ? fmt::format("observations + carried * (time <= {})", Number(plan.range().from))
               : "observations");
  return SelectSummed(cells, split, with_stacks, Number(is_gauge ? Duration(1ms) : 0ns), by_block);
}

}  // namespace

Statements SelectObserved(const Plan& plan, const ProfileType& type) {
  Statements statements;
  if (const std::string from = plan.Watched(); !from.empty()) {
    statements.push_back(
        fmt::format("SELECT run, minIf(time, {0}), maxIf(time + span, {0}) FROM {1} GROUP BY run",
                    fmt::format("{} AND time < {} AND time + span > {}", Is(type),
                                Number(plan.range().to), Number(plan.range().from)),
                    from));
  }
  if (const auto rows = plan.Pending(kWatched, Is(type))) {
    statements.push_back("SELECT toUInt64(0), min(time), max(time + span) FROM " +
                         rows->From(plan.range(), kSumEnd));
  }
  return statements;
}

Statements SelectLabels(const Plan& plan, std::span<const ProfileType> types) {
  Statements statements;
  const auto add = [&](const std::string& from) {
    if (from.empty()) return;
    statements.push_back(fmt::format(
        "SELECT DISTINCT name, value FROM (SELECT DISTINCT label_names, label_values FROM {})"
        " ARRAY JOIN label_names AS name, label_values AS value",
        from));
  };
  const auto any_of = [&](std::optional<Aggregation> aggregation) {
    std::vector<std::string_view> names;
    for (const ProfileType& type : types) {
      if (type.aggregation == aggregation.value_or(type.aggregation)) names.push_back(type.name);
    }
    return names.empty() ? "" : TypeIn(names);
  };
  add(plan.Cells(any_of({})));
  add(plan.LooseMinutes(any_of({})));
  for (const Aggregation aggregation : {Aggregation::kSum, Aggregation::kGauge}) {
    if (any_of(aggregation).empty()) continue;
    for (const auto& [rows, range] : plan.SamplesOf(any_of(aggregation), aggregation)) {
      add(rows.From(range, EndOf(aggregation)));
    }
  }
  return statements;
}

Statements SelectSamples(const Plan& plan, const ProfileType& type, std::size_t limit) {
  Statements statements;
  for (const SampleRows& rows : plan.KeptSamples(Is(type))) {
    statements.push_back(fmt::format(
        "SELECT time, span, scale, label_names, label_values, stack_low, stack_high, {} FROM {}"
        " LIMIT {}",
        kValueColumns, rows.From(plan.range(), EndOf(type.aggregation)),
        std::min<std::size_t>(limit, INT32_MAX) + 1));
  }
  return statements;
}

Statements SelectSums(const Plan& plan, const ProfileType& type, const Split& split,
                      bool with_stacks) {
  Statements statements;
  const bool by_block = split.step != 0ns;
  for (const auto& [rows, range] : plan.SamplesOf(Is(type), type.aggregation)) {
    if (type.aggregation == Aggregation::kSum) {
      for (const Summed& summed : SumSamples(rows, range, split)) {
        statements.push_back(SelectSummed(summed, split, with_stacks, Number(0), by_block));
      }
      continue;
    }
    const Pieces pieces = CutGauges(rows, range, split);
    const std::string count = fmt::format("observations * ({} = greatest(time, {}))", pieces.start,
                                          Number(plan.range().from));
    statements.push_back(SelectSummed({pieces.block, ValueSums(count), pieces.from}, split,
                                      with_stacks, fmt::format("{} - {}", pieces.end, pieces.start),
                                      by_block, /*by_held=*/true));
  }
  if (std::string cells = plan.Cells(Is(type)); !cells.empty()) {
    statements.push_back(SelectCells(
        plan, type, split, with_stacks,
        {.block = BlockSql("time", plan.range(), split), .from = std::move(cells)}, by_block));
  }
  return statements;
}

Statements SelectLooseMinutes(const Plan& plan, const ProfileType& type, const Split& split,
                              bool with_stacks) {
  std::string minutes = plan.LooseMinutes(Is(type));
  if (minutes.empty()) return {};
  return {SelectCells(plan, type, split, with_stacks, {.block = "time", .from = std::move(minutes)},
                      /*by_block=*/true)};
}

Statements SelectCoverage(const Plan& plan, const ProfileType& type) {
  Statements statements;
  const auto add = [&](std::string_view end, const std::string& from) {
    if (from.empty()) return;
    statements.push_back(
        fmt::format("SELECT {} FROM (SELECT DISTINCT time AS span_start, {} AS span_end FROM {})"
                    " GROUP BY intDiv(span_start, {})",
                    kUnitedSpans, end, from, Number(StepOf(Tier::kHour))));
  };
  add("time + span", plan.Coverage(Is(type)));
  if (auto rows = plan.Pending(kSample, Is(type))) {
    if (type.aggregation == Aggregation::kSum) {
      rows->condition += " AND span > 0" + (type.is_measure() ? "" : " AND " + IsNotCaptured());
    }
    add(EndOf(type.aggregation), rows->From(plan.range(), EndOf(type.aggregation)));
  }
  return statements;
}

}  // namespace pilotlight::store::clickhouse
