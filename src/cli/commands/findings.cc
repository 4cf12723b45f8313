#include "analysis/findings/findings.h"

#include "base/text.h"
#include "cli/reading/reading_flags.h"
#include "cli/terminal/answer.h"
#include "cli/terminal/shell_word.h"

namespace pilotlight {
namespace {

constexpr std::size_t kIndent = 12;
constexpr std::size_t kFramesShown = 6;

// The frames that lead to `function`, which say more than the runtime's at either end.
std::string PathTo(const std::string& function, std::span<const std::string> stack) {
  const auto last = std::find(stack.rbegin(), stack.rend(), function);
  if (last != stack.rend()) stack = stack.first(stack.rend() - last);
  std::vector<std::string> shown;
  if (stack.size() > kFramesShown) shown.emplace_back("…");
  for (const std::string& name : stack.last(std::min(stack.size(), kFramesShown)))
    shown.push_back(Shorten(name, 48));
  return JoinText(shown, " > ");
}

std::string SelectionFlags(std::string_view prefix, const Selector& where, TimeRange range) {
  return fmt::format("{0}where {1} {0}from {2} {0}to {3}", prefix, ShellWord(where.ToString()),
                     FormatRfc3339(range.from), FormatRfc3339(range.to));
}

std::string EvidenceCommand(const Finding& finding, std::string_view source) {
  const std::string rest = fmt::format("{} -t {} {}", ShellWord(source), ShellWord(finding.type),
                                       SelectionFlags("--", finding.where, finding.range));
  if (finding.kind != Finding::Kind::kRegression)
    return fmt::format("pilotlight top {} --by caller", rest);
  return fmt::format("pilotlight diff {} {}", rest,
                     SelectionFlags("--base-", finding.base_where, finding.base_range));
}

void PrintFindings(Terminal& terminal, const Findings& findings, std::string_view source) {
  const auto detail = [&terminal](std::string_view name) -> Terminal& {
    return terminal.Write(fmt::format("{:>{}}  ", name, kIndent - 2), Tone::kFaint);
  };
  for (const Finding& finding : findings.findings) {
    terminal.Write(fmt::format("{:<{}}", KindName(finding.kind), kIndent), Tone::kBad);
    terminal.Line(finding.summary, Tone::kStrong, kIndent);
    detail("when").Line(fmt::format("{} for {}", FormatRfc3339(FloorTime(finding.range.from, 1ms)),
                                    FormatDuration(finding.range.length())));
    if (!finding.stack.empty())
      detail("stack").Line(PathTo(finding.function, finding.stack), Tone::kPlain, kIndent);
    if (!finding.holder.empty())
      detail("holder").Line(PathTo(finding.holder, finding.holder_stack), Tone::kPlain, kIndent);
    // On one line, so that it can be pasted.
    detail("see").Write(EvidenceCommand(finding, source), Tone::kFaint).EndLine().EndLine();
  }
  const std::size_t count = findings.findings.size();
  std::string line =
      count == 0 ? "no findings" : fmt::format("{} finding{}", count, count == 1 ? "" : "s");
  if (findings.range.length() > 1ms) line += " in " + FormatDuration(findings.range.length());
  if (!findings.searched.empty()) line += "; looked for " + JoinText(findings.searched, ", ");
  terminal.Line(line);
}

class FindingsCommand final : public Command {
 public:
  About about() const override {
    return {Group::kRead, "findings",
            "Find leaks, regressions, contended locks and spikes, unasked",
            "pilotlight findings http://localhost:4040 --from 1h"};
  }

  void Declare(Flags& flags) override { reading_.Declare(flags); }

  Result<int> Run() override {
    ASSIGN_OR_RETURN(const Reading reading, reading_.Open());
    ASSIGN_OR_RETURN(const Findings findings, QueryFindings(*reading.source, reading.selection));
    return PrintAnswer(findings, reading_.json, [this](Terminal& terminal, const Findings& answer) {
      PrintFindings(terminal, answer, reading_.source);
    });
  }

 private:
  ReadingFlags reading_;
};

const Registration<FindingsCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
