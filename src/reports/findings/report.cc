#include "reports/findings/report.h"

#include <re2/re2.h>

#include "base/text.h"
#include "reports/findings/log.h"
#include "terminal/shell_word.h"

namespace pilotlight {
namespace {

constexpr std::size_t kIndent = 12;
constexpr std::size_t kFramesShown = 4;

// "Billing.handle" of "com.example.billing.Billing.handle".
std::string WithoutPackage(std::string name) {
  static const RE2 package(R"(^(?:[a-z][a-z0-9_]*\.){2,}([A-Z]))");
  RE2::Replace(&name, package, R"(\1)");
  return name;
}

// The named frames that lead to `function`, which say more than the runtime's at either end.
std::string PathTo(const std::string& function, std::vector<std::string> stack) {
  const auto last = std::find(stack.rbegin(), stack.rend(), function);
  if (last != stack.rend()) stack.resize(stack.rend() - last);
  std::erase_if(stack, [&](const std::string& name) {
    return name != function && (name.contains("+0x") || name.contains("$$Lambda"));
  });
  std::vector<std::string> shown;
  if (stack.size() > kFramesShown) shown.emplace_back("…");
  for (const std::string& name : std::span(stack).last(std::min(stack.size(), kFramesShown)))
    shown.push_back(Shorten(WithoutPackage(name), 48));
  return JoinText(shown, " > ");
}

// "leaks, regressions and spikes" of "leaks in heap", "leaks in rss" and so on.
std::string ListSought(const std::vector<std::string>& searched) {
  std::vector<std::string> kinds;
  for (const std::string& each : searched) {
    std::string kind = each.substr(0, each.rfind(" in "));
    if (std::ranges::count(kinds, kind) == 0) kinds.push_back(std::move(kind));
  }
  if (kinds.size() == 1) return JoinText(searched, ", ");
  const std::string last = kinds.back();
  kinds.pop_back();
  return fmt::format("{} and {}", JoinText(kinds, ", "), last);
}

std::string SelectionFlags(std::string_view prefix, const Selector& where, TimeRange range) {
  return fmt::format("{0}where {1} {0}from {2} {0}to {3}", prefix, ShellWord(where.ToString()),
                     FormatRfc3339(range.from), FormatRfc3339(range.to));
}

std::string EvidenceCommand(const Finding& finding, std::string_view source) {
  const TimeRange range{std::max(finding.range.from, finding.warm_from), finding.range.to};
  const std::string rest = fmt::format("{} -t {} {}", ShellWord(source), ShellWord(finding.type),
                                       SelectionFlags("--", finding.where, range));
  if (finding.kind == Finding::Kind::kLeak && finding.function.empty())
    return fmt::format("pilotlight history {}", rest);
  if (finding.kind != Finding::Kind::kRegression)
    return fmt::format("pilotlight top {} --by caller", rest);
  return fmt::format("pilotlight diff {} {} --by caller", rest,
                     SelectionFlags("--base-", finding.base_where, finding.base_range));
}

void DescribeFinding(FieldVisitor& fields, Finding& finding) {
  fields.Field("kind", OneOf{finding.kind, kFindingKindNames});
  fields.Field("function", finding.function);
  fields.Field("stack", finding.stack,
               "[Reading](reading.md#findings) explains the kinds. The stack is root first");
  fields.Field("from", finding.range.from);
  fields.Field("to", finding.range.to);
  fields.Field("ongoing", finding.ongoing,
               "When it was, and whether it lasted until the latest data");
  fields.Field("cost", finding.cost,
               "What the findings are ranked by, in seconds of one core or thread");
  fields.Field("size", finding.size);
  fields.Field("unit", finding.unit);
  fields.Field("summary", finding.summary,
               "An estimate of how large it is, and the finding in a sentence");
  fields.FieldIf(!finding.command.empty(), "command", finding.command,
                 "What to run to learn the function, where the evidence has none");
  fields.Field("service", finding.service.name);
  fields.FieldIf(!finding.service.name_space.empty(), "namespace", finding.service.name_space,
                 "The service, and its namespace if it has one");
  fields.Field("type", finding.type);
  fields.Field("where", finding.where, "What selects the evidence");
  const bool regression = finding.kind == Finding::Kind::kRegression;
  fields.FieldIf(regression, "warm_from", finding.warm_from,
                 "Of a regression: the evidence begins here, after the new code's warm-up");
  fields.FieldIf(regression, "base_where", finding.base_where);
  fields.FieldIf(regression, "base_from", finding.base_range.from);
  fields.FieldIf(regression, "base_to", finding.base_range.to, "Of a regression: what ran before");
  fields.FieldIf(finding.limit != 0, "limit", finding.limit);
  fields.FieldIf(finding.limit_time != Time(), "limit_time", finding.limit_time,
                 "Of a leak or a kill: the limit in bytes, and when the leak will reach it");
  const bool has_lock = finding.kind == Finding::Kind::kContention || !finding.lock.empty();
  fields.FieldIf(has_lock, "lock", finding.lock);
  fields.FieldIf(has_lock, "holder", Nullable(finding.holder));
  fields.FieldIf(has_lock, "holder_stack", finding.holder_stack,
                 "Of a wait for a lock. The holder needs `lock_blame`");
}

std::vector<std::string> TitlesOf(std::span<const ServiceId> services) {
  std::vector<std::string> titles(services.size());
  std::ranges::transform(services, titles.begin(), &ServiceId::Title);
  return titles;
}

void DescribeUnsearched(FieldVisitor& fields, Unsearched& unsearched) {
  fields.Field("sought", unsearched.sought);
  std::vector<std::string> titles = TitlesOf(unsearched.services);
  fields.Field("services", titles);
  // Those that were read from a server's answer are only printed.
  for (std::size_t at = unsearched.services.size(); at < titles.size(); ++at) {
    unsearched.services.push_back({titles[at]});
  }
  fields.Field("reason", unsearched.reason,
               "What, where (`api` or `prod/api`), and why not, with the remedy");
}

std::string ListServices(std::span<const ServiceId> services) {
  constexpr std::size_t kShown = 6;
  std::vector<std::string> shown = TitlesOf(services.first(std::min(services.size(), kShown)));
  std::erase(shown, "");
  if (shown.empty()) return "";
  const std::string more =
      services.size() > kShown ? fmt::format(" and {} more", services.size() - kShown) : "";
  return fmt::format(" in {}{}", JoinText(shown, ", "), more);
}

}  // namespace

Result<Findings> FindingsReport::Compute(const Input& input, ReportContext& context) {
  FindingLog* log = selection_.file.empty() ? context.finding_log() : nullptr;
  return log != nullptr ? log->Answer(input.querier, input.selection)
                        : QueryFindings(input.querier, input.selection);
}

void FindingsReport::Describe(FieldVisitor& fields) {
  fields.Range(result_.range, "What was searched");
  fields.Field("searched", result_.searched, "What was looked for, such as `leaks in heap`");
  fields.Objects("unsearched", result_.unsearched, "What could not be looked for",
                 [&](Unsearched& unsearched) { DescribeUnsearched(fields, unsearched); });
  fields.Notes(result_.notes);
  fields.Objects("findings", result_.findings, "The costliest first",
                 [&](Finding& finding) { DescribeFinding(fields, finding); });
}

void FindingsReport::Print(Terminal& terminal, std::string_view source) const {
  const Findings& findings = result_;
  const auto detail = [&terminal](std::string_view name) -> Terminal& {
    return terminal.Write(fmt::format("{:>{}}  ", name, kIndent - 2), Tone::kFaint);
  };
  for (const Finding& finding : findings.findings) {
    terminal.Write(fmt::format("{:<{}}", kFindingKindNames.at(Index(finding.kind)), kIndent),
                   Tone::kBad);
    terminal.Line(finding.summary, Tone::kStrong, kIndent);
    detail("when").Line(fmt::format(
        "{} for {}{}", FormatRfc3339(FloorTime(finding.range.from, 1ms)),
        FormatDuration(finding.range.length()), finding.ongoing ? ", until the latest data" : ""));
    if (!finding.stack.empty())
      detail("stack").Line(PathTo(finding.function, finding.stack), Tone::kPlain, kIndent);
    if (!finding.holder.empty())
      detail("holder").Line(PathTo(finding.holder, finding.holder_stack), Tone::kPlain, kIndent);
    // On one line, so that it can be pasted.
    detail("see").Write(EvidenceCommand(finding, source), Tone::kFaint).EndLine();
    if (!finding.command.empty()) detail("run").Write(finding.command).EndLine();
    terminal.EndLine();
  }
  const std::size_t count = findings.findings.size();
  std::string line =
      count == 0 ? "no findings" : fmt::format("{} finding{}", count, count == 1 ? "" : "s");
  if (findings.range.length() > 1ms) line += " in " + FormatDuration(findings.range.length());
  if (!findings.searched.empty()) line += "; looked for " + ListSought(findings.searched);
  terminal.Line(line);
  for (const auto& [sought, reason, services] : findings.unsearched) {
    terminal.Line(
        fmt::format("could not look for {}{}: {}", sought, ListServices(services), reason),
        Tone::kFaint, 2);
  }
}

}  // namespace pilotlight
