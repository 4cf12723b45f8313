#include "analysis/history.h"

#include <algorithm>
#include <climits>
#include <numeric>

#include "analysis/grouping.h"
#include "analysis/statistics/intervals.h"
#include "analysis/units.h"
#include "cli/reading/reading_flags.h"
#include "cli/terminal/answer.h"
#include "cli/terminal/table.h"

namespace pilotlight {
namespace {

constexpr int kSeriesOnScreen = 6;
constexpr std::size_t kPointsOnScreen = 30;
constexpr std::size_t kBarWidth = 24;

Result<std::string> ParseLabel(std::string_view text) {
  const Result<Grouping> by = Grouping::Parse(text);
  if (by && by->kind == Grouping::Kind::kLabel) return by->label;
  return Fail(ErrorCode::kUsage, "cannot split by '{}'; write label:NAME, or use --focus FUNCTION",
              text);
}

// What can be compared between steps, of which the first and last may be partial.
double Level(const History& history, const Value& value, std::size_t index) {
  const double amount = InUnit(value.sum, history.type);
  if (history.type.aggregation == Aggregation::kGauge) return amount;
  const Duration collected = history.StepRange(index).length();
  return amount / ToSeconds(collected > 1ms ? collected : history.step);
}

std::string RateText(const ProfileType& type, double per_second) {
  if (type.aggregation == Aggregation::kGauge) return "";
  if (type.unit != "nanoseconds") return FormatAmount(per_second, type.unit) + "/s";
  return FormatNumber(per_second / 1e9) + (type.name == "cpu" ? " cores" : " threads");
}

Table::Cell TimeCell(const History& history, std::size_t index) {
  return {FormatRfc3339(history.start + history.step * static_cast<std::int64_t>(index))};
}

void PrintOneSeries(Terminal& terminal, const History& history) {
  const std::vector<Value>& values = history.series.front().values;
  const Value total = std::reduce(values.begin(), values.end());
  double highest = 0;
  for (std::size_t at = 0; at < values.size(); ++at) {
    highest = std::max(highest, Level(history, values[at], at));
  }
  Table table({{"TIME", Table::Kind::kText},
               {"AMOUNT"},
               {"95% RANGE", Table::Kind::kNumber, 2},
               {"RATE"},
               {"", Table::Kind::kText, 1}});
  const ProfileType& type = history.type;
  for (std::size_t at = 0; at < values.size(); ++at) {
    const Estimate amount = EstimateAmount(values[at], WeightOf(total)).Times(InUnit(1, type));
    const double level = Level(history, values[at], at);
    const std::string range = fmt::format("{}–{}", FormatAmount(amount.low, type.unit),
                                          FormatAmount(amount.high, type.unit));
    table.Add({TimeCell(history, at),
               {FormatAmount(amount.value, type.unit), Tone::kStrong},
               {total.has_counts() ? range : "", Tone::kFaint},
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
  for (std::size_t at = 0; at < history.series.front().values.size(); ++at) {
    std::vector<Table::Cell> row{TimeCell(history, at)};
    for (const History::Series& series : history.series) {
      const Int128 sum = series.values[at].sum;
      row.push_back({FormatSum(sum, history.type), sum == 0 ? Tone::kFaint : Tone::kPlain});
    }
    table.Add(std::move(row));
  }
  table.Print(terminal);
}

void PrintHistory(Terminal& terminal, const History& history) {
  if (history.series.empty()) return;
  const bool gauge = history.type.aggregation == Aggregation::kGauge;
  terminal.Line(fmt::format("{} {} each {}{}", history.type.name, gauge ? "on average in" : "in",
                            FormatDuration(history.step),
                            history.label.empty() ? "" : ", by " + history.label),
                Tone::kStrong);
  (history.label.empty() ? PrintOneSeries : PrintSideBySide)(terminal.Line(), history);
}

class HistoryCommand final : public Command {
 public:
  About about() const override {
    return {Group::kRead, "history", "Show totals over time, or with --focus one function's",
            "pilotlight history /var/lib/pilotlight --focus '^deflate$' --by label:service_name"};
  }

  void Declare(Flags& flags) override {
    reading_.Declare(flags);
    flags.Add("--step", "DURATION", "The time per row (one that fills a screen)", options_.step);
    flags.AddParsed("--by", "label:NAME", "A series for each value of this label", options_.label,
                    ParseLabel);
    flags.AddNumber("-n,--series", "COUNT",
                    "Merge the series after these; 0 for all (6, or all in JSON)", series_, 0,
                    INT_MAX);
  }

  Result<int> Run() override {
    options_.limit = series_ >= 0 ? series_ : reading_.json ? 0 : kSeriesOnScreen;
    options_.points = kPointsOnScreen;
    ASSIGN_OR_RETURN(const Reading reading, reading_.Open());
    ASSIGN_OR_RETURN(const History history,
                     QueryHistory(*reading.source, reading.selection, options_));
    return PrintAnswer(history, reading_.json, PrintHistory);
  }

 private:
  ReadingFlags reading_;
  HistoryOptions options_;
  int series_ = -1;
};

const Registration<HistoryCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
