#include "cli/capturing/summary.h"

#include <unistd.h>

#include <algorithm>

#include "analysis/units.h"
#include "base/text.h"
#include "profile/labels.h"
#include "reports/check/report.h"
#include "reports/findings/findings.h"
#include "reports/top/report.h"
#include "reports/top/text.h"
#include "terminal/shell_word.h"

namespace pilotlight {
namespace {

constexpr std::size_t kRows = 10;

// "61.0% blocked, 39.0% running", or nothing without samples.
Result<std::string> Breakdown(Querier& querier, std::string_view type, std::string_view label) {
  const TopOptions options{.by = {Grouping::Kind::kLabel, std::string(label)}};
  ASSIGN_OR_RETURN(const Profile totals,
                   querier.Totals({.type = std::string(type)}, {.labels = {options.by.label}}));
  std::vector<std::string> parts;
  for (const Top::Row& row : ComputeTop(totals, options).rows) {
    parts.push_back(fmt::format("{} {} ({})", FormatShare(row.self_share.value), row.name,
                                FormatSum(row.self, totals.type)));
  }
  return JoinText(parts, ", ");
}

Result<> PrintWallTime(Terminal& terminal, Querier& querier) {
  ASSIGN_OR_RETURN(const std::string states, Breakdown(querier, "wall", labels::kState));
  ASSIGN_OR_RETURN(const std::string waits, Breakdown(querier, "offcpu", "wait"));
  if (!states.empty()) terminal.Write("wall time: ", Tone::kStrong).Line(states, Tone::kPlain, 11);
  if (!waits.empty()) terminal.Write("  blocked: ", Tone::kStrong).Line(waits, Tone::kPlain, 11);
  return {};
}

// They are what most recordings of the heap are made for.
Result<> PrintLeaks(Terminal& terminal, Querier& querier) {
  ASSIGN_OR_RETURN(const Findings found, QueryFindings(querier, {.type = "heap"}));
  for (const Finding& finding : found.findings) {
    if (finding.kind != Finding::Kind::kLeak) continue;
    terminal.Write("leak: ", Tone::kBad).Line(finding.summary, Tone::kStrong, 6);
  }
  return {};
}

// Waits and allocations all end in the same few routines, so their callers say more.
bool ReadsBestByCaller(const ProfileType& type) {
  return type.unit == "bytes" || (type.unit == "nanoseconds" && type.name != "cpu");
}

}  // namespace

Result<> PrintSummary(Source& source, std::string_view path) {
  ASSIGN_OR_RETURN(Querier querier, Querier::Open(source));
  ASSIGN_OR_RETURN(const ProfileType type, querier.TypeOf({}));
  TopOptions options{.limit = kRows};
  if (ReadsBestByCaller(type)) options.by.kind = Grouping::Kind::kCaller;
  ASSIGN_OR_RETURN(Top top, QueryTop(querier, {}, options));
  ASSIGN_OR_RETURN(Check check, QueryCheck(querier, {}));
  std::erase_if(top.rows, [](const Top::Row& row) { return row.self == 0; });
  if (ReadsBestByCaller(type)) {
    std::erase_if(check.warnings, [](const auto& each) { return each.kind == "common_routine"; });
  }

  Terminal terminal(STDERR_FILENO);
  PrintTop(terminal.Line(), top);
  std::vector<std::string> others;
  for (const ProfileType& each : querier.types()) {
    if (!each.is_measure() && each.name != type.name) others.push_back(each.name);
  }
  if (std::ranges::count(others, "wall") != 0) RETURN_IF_ERROR(PrintWallTime(terminal, querier));
  if (type.name == "heap") RETURN_IF_ERROR(PrintLeaks(terminal, querier));
  for (const std::string& note : top.notes) terminal.Write("note: ").Line(note, Tone::kPlain, 6);
  PrintWarnings(terminal, check);

  const std::string file = (path.starts_with('-') ? "./" : "") + ShellWord(path);
  terminal.Line().Write("next: ", Tone::kFaint).Line("pilotlight view " + file, Tone::kStrong);
  if (!others.empty()) {
    terminal.Write("  or: ", Tone::kFaint).Write(fmt::format("pilotlight top {} -t TYPE", file));
    terminal.Line(fmt::format("  ({})", JoinText(others, ", ")), Tone::kFaint, 6);
  }
  return terminal.Flush();
}

}  // namespace pilotlight
