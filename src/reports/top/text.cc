#include "reports/top/text.h"

#include <algorithm>
#include <cmath>

#include "analysis/units.h"
#include "base/text.h"
#include "terminal/table.h"

namespace pilotlight {
namespace {

std::string FormatMoney(double amount) {
  return std::abs(amount) < 100 ? fmt::format("{:.2f}", amount) : FormatNumber(amount);
}

std::string Heading(const Top& top) {
  // "0 B" would claim to have measured it.
  if (top.row_count == 0 && top.total == 0) return top.type.name + ": no samples";
  const bool gauge = top.type.aggregation == Aggregation::kGauge;
  std::string heading = fmt::format("{}: {}", top.type.name, FormatSum(top.total, top.type));
  if (top.range.length() > 1ms) {
    heading +=
        fmt::format(" {} {}", gauge ? "on average over" : "in", FormatDuration(top.range.length()));
  }
  if (top.cores) heading += fmt::format(", {} cores", FormatNumber(*top.cores));
  if (top.monthly_cost) heading += fmt::format(", {} a month", FormatMoney(*top.monthly_cost));
  if (top.unfiltered_total.value_or(0) != 0) {
    const double share =
        static_cast<double>(top.total) / static_cast<double>(*top.unfiltered_total);
    heading += fmt::format(" ({} of all; the shares below are of this part)", FormatShare(share));
  }
  return heading;
}

std::string RankText(const Top::Row& row) {
  if (!row.ranks) return "";
  const auto [best, worst] = *row.ranks;
  return best == worst ? std::to_string(best) : fmt::format("{}–{}", best, worst);
}

std::string NameText(const Top& top, const Top::Row& row) {
  if (!row.function.empty() && row.function != row.name) {
    return fmt::format("{}  {}", BaseName(row.name), row.function);
  }
  const bool of_functions = top.by.kind == Grouping::Kind::kFunction ||
                            top.by.kind == Grouping::Kind::kCaller ||
                            top.by.kind == Grouping::Kind::kLine;
  return of_functions && row.kind == FrameKind::kKernel ? row.name + " [k]" : row.name;
}

Table MakeTable(const Top& top) {
  const bool of_labels = top.by.kind == Grouping::Kind::kLabel;
  std::string title = of_labels ? top.by.label : top.by.ToString();
  std::ranges::transform(title, title.begin(), [](unsigned char c) { return std::toupper(c); });
  const bool priced = top.monthly_cost.has_value();
  Table table({{"RANK", Table::Kind::kNumber, 2},
               {of_labels ? "AMOUNT" : "SELF", Table::Kind::kNumber, 3},
               {of_labels ? "SHARE" : "SELF%"},
               {"95% RANGE"},
               {top.gib ? "GIB" : "CORES", Table::Kind::kNumber, 1},
               {"A MONTH"},
               {"TOTAL", Table::Kind::kNumber, 5},
               {"TOTAL%", Table::Kind::kNumber, 1},
               {"95% RANGE", Table::Kind::kNumber, 4},
               {title, Table::Kind::kName}});
  const auto range = [](const Estimate& share) {
    return share.has_interval() ? FormatShareRange(share) : "";
  };
  for (const Top::Row& row : top.rows) {
    const double share = row.self_share.value;
    table.Add(
        {{RankText(row), Tone::kFaint},
         {FormatSum(row.self, top.type)},
         {FormatShare(share), Tone::kStrong},
         {range(row.self_share), Tone::kFaint},
         {priced ? FormatNumber(share * top.gib.value_or(top.cores.value_or(0))) : ""},
         {priced ? FormatMoney(share * *top.monthly_cost) : "", Tone::kStrong},
         {of_labels ? "" : FormatSum(row.total, top.type)},
         {of_labels ? "" : FormatShare(row.total_share.value)},
         {of_labels ? "" : range(row.total_share), Tone::kFaint},
         {NameText(top, row), row.kind == FrameKind::kKernel ? Tone::kAccent : Tone::kPlain}});
  }
  return table;
}

}  // namespace

void PrintTop(Terminal& terminal, const Top& top) {
  terminal.Line(Heading(top), Tone::kStrong);
  if (!top.rows.empty()) terminal.Line();
  MakeTable(top).Print(terminal);
  if (top.row_count > top.rows.size()) {
    terminal.Line(fmt::format("… and {} more", FormatCount(top.row_count - top.rows.size())),
                  Tone::kFaint);
  }
  terminal.Line().Line(QualityLine(top.quality));
}

std::string QualityLine(const Quality& quality) {
  std::string line = "unknown number of samples";
  if (quality.samples) {
    line = FormatCount(*quality.samples) + (*quality.samples == 1 ? " sample" : " samples");
  }
  if (quality.lost_samples) line += fmt::format(", {} lost", FormatCount(*quality.lost_samples));
  if (!std::isnan(quality.whole_share)) {
    line += fmt::format("; {} whole stacks", FormatShare(quality.whole_share));
  }
  if (!std::isnan(quality.named_share)) {
    line += fmt::format("; {} named frames", FormatShare(quality.named_share));
  }
  return line;
}

}  // namespace pilotlight
