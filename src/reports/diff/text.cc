#include "reports/diff/text.h"

#include <algorithm>
#include <cmath>

#include "analysis/units.h"
#include "base/text.h"
#include "terminal/table.h"

namespace pilotlight {
namespace {

// Unclear rows are noise as far as anyone knows, but a few show how large that noise is.
constexpr std::size_t kUnclearShown = 5;

using Quote = std::string (*)(std::string_view name);

std::size_t CountOf(const Diff& diff, Verdict verdict) {
  return std::ranges::count(diff.rows, verdict, &Diff::Row::verdict);
}

std::vector<const Diff::Row*> RowsToShow(const Diff& diff, std::size_t max_rows) {
  std::vector<const Diff::Row*> rows;
  rows.reserve(diff.rows.size());
  for (const Diff::Row& row : diff.rows) rows.push_back(&row);
  std::ranges::stable_sort(rows, {}, [](const Diff::Row* row) {
    const double size = std::isfinite(row->impact) ? std::abs(row->impact) : 0;
    return std::pair(row->verdict == Verdict::kUnclear, -size);
  });
  const std::size_t clear = diff.rows.size() - CountOf(diff, Verdict::kUnclear);
  const std::size_t shown = diff.overall.has_interval() ? clear + kUnclearShown : max_rows;
  if (max_rows != 0) rows.resize(std::min({rows.size(), max_rows, shown}));
  return rows;
}

std::string Headline(const Diff& diff) {
  const std::size_t more = CountOf(diff, Verdict::kMore);
  const std::size_t less = CountOf(diff, Verdict::kLess);
  const std::string compared = FormatCount(diff.rows.size());
  if (!diff.overall.has_interval() && more + less == 0) {
    const auto differs = [](const Diff::Row& row) { return row.base != row.next; };
    return fmt::format("{} of {} rows differ; how much of that is noise is unknown",
                       FormatCount(std::ranges::count_if(diff.rows, differs)), compared);
  }
  if (more + less == 0) return fmt::format("none of {} rows changed beyond noise", compared);
  return fmt::format("{} of {} rows changed beyond noise: {} more, {} less", more + less, compared,
                     more, less);
}

std::string SideText(const Diff& diff, const Diff::Side& side) {
  std::string text = FormatAmount(side.total, diff.type.unit);
  if (side.seconds > 1e-3) text += " in " + FormatAmount(side.seconds, "seconds");
  if (side.runs > 1) text += fmt::format(", the mean of {} runs", side.runs);
  if (side.samples) text += fmt::format(" ({} samples)", FormatCount(*side.samples));
  return text;
}

std::string OverallText(const Diff& diff) {
  const Estimate& overall = diff.overall;
  std::string change = FormatChange(overall.value) + (diff.per_second ? " a second" : "");
  if (!overall.has_interval()) return change;
  const double growth = std::log1p(overall.value);
  const bool is_shared = !diff.paired && !diff.per_second && diff.scale == Scale::kTypical &&
                         std::abs(growth - std::log(diff.factor)) < std::abs(growth) / 2;
  const char* beyond =
      is_shared ? "shared by most functions: other work, or the machine's speed" : "beyond noise";
  return fmt::format("{} ({}), {}", change, FormatChangeRange(overall),
                     overall.Contains(0) ? "within noise" : beyond);
}

std::string ScaleText(const Diff& diff) {
  const std::string times = FormatNumber(diff.factor);
  switch (diff.scale) {
    case Scale::kTypical:
      return fmt::format(
          "typical: most functions took {} times as much as in the base, from traffic or the "
          "machine's speed, so each is expected to",
          times);
    case Scale::kShare:
      return "share: each function is expected to keep its share of the total";
    case Scale::kSecond:
      return fmt::format(
          "second: the new side ran {} times as long, so each function is expected to take that "
          "much",
          times);
    case Scale::kNone:
      break;
  }
  return "none: rows compare amounts as measured";
}

std::string HiddenText(const Diff& diff, Quote quote) {
  const Diff::Hidden& hidden = *diff.hidden;
  const double runs = std::ceil(hidden.more_data * std::min(diff.base.runs, diff.next.runs));
  const std::string longer = FormatNumber(std::ceil(hidden.more_data));
  std::string advice = fmt::format("record {} times longer", longer);
  if (hidden.needs_more_runs) {
    advice = fmt::format("record {} runs a side and compare them with --vs", FormatNumber(runs));
  }
  if (diff.paired) {
    advice = fmt::format("run {} times longer, with --max-time and a lower --fail-above", longer);
  }
  return fmt::format(
      "Growth of up to {} in {} ({} of the total) could still be hidden. To see {} "
      "of the total there, {}.",
      FormatChange(hidden.change), quote(Shorten(hidden.name, 60)), FormatShare(hidden.impact),
      FormatShare(hidden.wanted_impact), advice);
}

std::string ChangeText(const Diff::Row& row) {
  return row.base == 0 ? "new" : row.next == 0 ? "gone" : FormatChange(row.change.value);
}

// What a row's change is measured from, so that the row can be checked by eye.
std::string ExpectedText(const Diff& diff, const Diff::Row& row) {
  const bool follows = row.next > 0 && std::isfinite(row.change.value);
  return FormatAmount(follows ? row.next / (1 + row.change.value) : row.base * diff.factor,
                      diff.type.unit);
}

std::string RangeText(const Diff::Row& row) {
  return row.change.has_interval() ? FormatChangeRange(row.change) : "";
}

// Inside a code span nothing is markup, so a name cannot add links, images or mentions.
std::string CodeSpan(std::string_view name) {
  std::string fence = "`";
  while (name.contains(fence)) fence += '`';
  const std::string_view padding = fence.size() > 1 ? " " : "";
  return fmt::format("{0}{1}{2}{1}{0}", fence, padding, name);
}

// A bar ends a table's cell even inside a code span.
std::string CodeCell(std::string_view name) {
  std::string escaped;
  for (const char c : Shorten(name, 100)) {
    // A backslash in the name must not pair up with the one that escapes the bar.
    if (c == '|') escaped += escaped.ends_with('\\') ? " \\" : "\\";
    escaped += c;
  }
  return CodeSpan(escaped);
}

}  // namespace

void PrintDiff(Terminal& terminal, const Diff& diff, std::size_t max_rows) {
  terminal.Line(fmt::format("{}: {}", diff.type.name, Headline(diff)), Tone::kStrong).Line();
  const auto fact = [&terminal](std::string_view name, const std::string& text) {
    terminal.Write(fmt::format("{:<9}", name), Tone::kFaint).Line(text, Tone::kPlain, 9);
  };
  fact("base", SideText(diff, diff.base));
  fact("new", SideText(diff, diff.next));
  fact("overall", OverallText(diff));
  fact("scale", ScaleText(diff));

  Table table({{"VERDICT", Table::Kind::kText},
               {"CHANGE"},
               {"95% RANGE", Table::Kind::kNumber, 1},
               {"OF TOTAL"},
               {"BASE", Table::Kind::kNumber, 3},
               {"EXPECTED", Table::Kind::kNumber, 2},
               {"NEW", Table::Kind::kNumber, 2},
               {"NAME", Table::Kind::kName}});
  for (const Diff::Row* row : RowsToShow(diff, max_rows)) {
    const bool unclear = row->verdict == Verdict::kUnclear;
    const Tone plain = unclear ? Tone::kFaint : Tone::kPlain;
    const Tone tone = unclear ? plain : row->verdict == Verdict::kMore ? Tone::kBad : Tone::kGood;
    table.Add({{std::string(kVerdictNames.at(Index(row->verdict))), tone},
               {ChangeText(*row), tone},
               {RangeText(*row), Tone::kFaint},
               {FormatChange(row->impact), plain},
               {FormatAmount(row->base, diff.type.unit), plain},
               {ExpectedText(diff, *row), plain},
               {FormatAmount(row->next, diff.type.unit), plain},
               {row->name, plain}});
  }
  table.Print(terminal.Line());
  if (diff.hidden) {
    terminal.Line().Line(HiddenText(diff, [](std::string_view name) { return std::string(name); }));
  }
}

void PrintDiffMarkdown(Terminal& terminal, const Diff& diff, std::size_t max_rows) {
  const auto line = [&terminal](const std::string& text) { terminal.Write(text).EndLine(); };
  line(fmt::format("### {}: {}", CodeSpan(diff.type.name), Headline(diff)));
  line("");
  line("- Overall: " + OverallText(diff));
  line("- Base: " + SideText(diff, diff.base));
  line("- New: " + SideText(diff, diff.next));
  line("- Scale " + ScaleText(diff));
  line("");
  line("| Name | Verdict | Change | 95% range | Of total | Base | Expected | New |");
  line("|---|---|--:|--:|--:|--:|--:|--:|");
  for (const Diff::Row* row : RowsToShow(diff, max_rows)) {
    line(fmt::format("| {0} | {1}{2}{1} | {3} | {4} | {5} | {6} | {7} | {8} |", CodeCell(row->name),
                     row->verdict == Verdict::kUnclear ? "" : "**",
                     kVerdictNames.at(Index(row->verdict)), ChangeText(*row), RangeText(*row),
                     FormatChange(row->impact), FormatAmount(row->base, diff.type.unit),
                     ExpectedText(diff, *row), FormatAmount(row->next, diff.type.unit)));
  }
  if (diff.hidden) terminal.EndLine().Write(HiddenText(diff, CodeSpan)).EndLine();
}

}  // namespace pilotlight
