#include <algorithm>

#include "analysis/units.h"
#include "reports/history/report.h"
#include "terminal/table.h"

namespace pilotlight {
namespace {

constexpr std::size_t kBarWidth = 24;

// What can be compared between steps, of which the first and last may be partial.
double Level(const History& history, const History::Point& point) {
  const double amount = InUnit(point.sum, history.type);
  if (history.type.aggregation == Aggregation::kGauge) return amount;
  return amount / ToSeconds(point.covered > 1ms ? point.covered : history.step);
}

std::string RateText(const ProfileType& type, double per_second) {
  if (type.aggregation == Aggregation::kGauge) return "";
  if (type.unit != "nanoseconds") return FormatAmount(per_second, type.unit) + "/s";
  return FormatNumber(per_second / 1e9) + (type.name == "cpu" ? " cores" : " threads");
}

void PrintOneSeries(Terminal& terminal, const History& history) {
  const std::vector<History::Point>& points = history.series.front().points;
  double highest = 0;
  for (const History::Point& point : points) highest = std::max(highest, Level(history, point));
  Table table({{"TIME", Table::Kind::kText},
               {"AMOUNT"},
               {"95% RANGE", Table::Kind::kNumber, 2},
               {"RATE"},
               {"", Table::Kind::kText, 1}});
  const ProfileType& type = history.type;
  for (const History::Point& point : points) {
    if (!point.observed) {
      table.Add({{FormatRfc3339(point.time)},
                 {"-", Tone::kFaint},
                 {},
                 {"not observed", Tone::kFaint},
                 {}});
      continue;
    }
    const double level = Level(history, point);
    const std::string range = fmt::format("{}–{}", FormatAmount(point.low, type.unit),
                                          FormatAmount(point.high, type.unit));
    table.Add({{FormatRfc3339(point.time)},
               {FormatSum(point.sum, type), Tone::kStrong},
               {point.samples ? range : "", Tone::kFaint},
               {history.range.length() > 1ms ? RateText(type, level) : ""},
               {Bar(level / highest, kBarWidth), Tone::kAccent}});
  }
  table.Print(terminal);
}

void PrintSideBySide(Terminal& terminal, const History& history) {
  std::vector<Table::Column> columns{{"TIME", Table::Kind::kText}};
  for (const History::Series& series : history.series) {
    columns.push_back(
        {Shorten(series.name, 24), Table::Kind::kNumber, static_cast<int>(columns.size()) - 1});
  }
  Table table(columns);
  for (std::size_t at = 0; at < history.series.front().points.size(); ++at) {
    std::vector<Table::Cell> row{{FormatRfc3339(history.series.front().points[at].time)}};
    for (const History::Series& series : history.series) {
      const History::Point& point = series.points.at(at);
      row.push_back({point.observed ? FormatSum(point.sum, history.type) : "-",
                     point.sum == 0 ? Tone::kFaint : Tone::kPlain});
    }
    table.Add(std::move(row));
  }
  table.Print(terminal);
}

}  // namespace

void HistoryReport::Print(Terminal& terminal, std::string_view) const {
  const History& history = result_;
  if (history.series.empty()) return;
  const bool gauge = history.type.aggregation == Aggregation::kGauge;
  terminal.Line(fmt::format("{} {} each {}{}", history.type.name, gauge ? "on average in" : "in",
                            FormatDuration(history.step),
                            history.label.empty() ? "" : ", by " + history.label),
                Tone::kStrong);
  (history.label.empty() ? PrintOneSeries : PrintSideBySide)(terminal.Line(), history);
}

}  // namespace pilotlight
