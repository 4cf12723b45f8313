#include <algorithm>

#include "analysis/units.h"
#include "base/text.h"
#include "reports/annotate/report.h"
#include "terminal/table.h"

namespace pilotlight {
namespace {

constexpr std::size_t kCopiesShown = 3;
constexpr std::size_t kInlinedShown = 3;
constexpr std::ptrdiff_t kInstructionsAround = 3;
constexpr double kHot = 0.1;
constexpr double kWorthShowing = 0.005;

Table::Cell ShareCell(const Annotation& annotation, const Value& part) {
  if (part.sum == 0) return {};
  const double share = ShareOf(annotation, part).value;
  return {FormatShare(share), share >= kHot ? Tone::kBad : Tone::kPlain};
}

Table::Cell RangeCell(const Annotation& annotation, const Value& part) {
  const Estimate share = ShareOf(annotation, part);
  return {part.sum != 0 && share.has_interval() ? FormatShareRange(share) : "", Tone::kFaint};
}

Table::Cell CodeCell(std::string_view text, const Annotation::Cost& cost) {
  std::string spaced;
  for (const char c : text)
    spaced.append(c == '\t' ? 4 - spaced.size() % 4 : 1, c == '\t' ? ' ' : c);
  return {spaced, cost.total.sum == 0 ? Tone::kFaint : Tone::kPlain};
}

void PrintFile(Terminal& terminal, const Annotation& annotation,
               std::span<const Annotation::SourceLine> lines) {
  terminal.Line().Line(lines.front().file, Tone::kAccent);
  Table table({{"SELF"},
               {"95% RANGE", Table::Kind::kNumber, 1},
               {"TOTAL"},
               {"LINE"},
               {"SOURCE", Table::Kind::kCode}});
  std::uint32_t previous = lines.front().line;
  for (const Annotation::SourceLine& line : lines) {
    if (std::exchange(previous, line.line) + 1 < line.line && line.text)
      table.Add({{}, {}, {}, {"…", Tone::kFaint}, {}});
    table.Add({ShareCell(annotation, line.cost.self),
               RangeCell(annotation, line.cost.self),
               ShareCell(annotation, line.cost.total),
               {std::to_string(line.line), Tone::kFaint},
               CodeCell(line.text.value_or(""), line.cost)});
    for (const auto& inlined :
         std::span(line.inlined).first(std::min(line.inlined.size(), kInlinedShown))) {
      const double share = ShareOf(annotation, inlined.self).value;
      if (share < kWorthShowing) break;
      table.Add({{},
                 {},
                 {},
                 {},
                 {fmt::format("↳ {} inlined from {}:{} {}", FormatShare(share),
                              BaseName(inlined.file), inlined.line, Shorten(inlined.function, 60)),
                  Tone::kAccent}});
    }
  }
  table.Print(terminal);
}

void PrintCode(Terminal& terminal, const Annotation& annotation, const Annotation::Code& code) {
  terminal.Line().Line(fmt::format("{} in {}", code.symbol, code.path), Tone::kAccent);
  Table table({{"SELF"}, {"TOTAL"}, {"LINE"}, {"ADDRESS"}, {"INSTRUCTION", Table::Kind::kCode}});
  const auto& all = code.instructions;
  const auto matters = [&](const Annotation::Instruction& each) {
    return ShareOf(annotation, each.cost.total).value >= kWorthShowing;
  };
  bool shown = false;
  for (auto at = all.begin(); at != all.end(); ++at) {
    const std::ptrdiff_t around = at->text ? kInstructionsAround : 0;
    const bool near = std::any_of(at - std::min(around, at - all.begin()),
                                  at + std::min(around + 1, all.end() - at), matters);
    if (std::exchange(shown, near) && !near) table.Add({{}, {}, {}, {"…", Tone::kFaint}, {}});
    if (!near) continue;
    table.Add({ShareCell(annotation, at->cost.self),
               ShareCell(annotation, at->cost.total),
               {at->line == 0 ? "" : std::to_string(at->line), Tone::kFaint},
               {fmt::format("{:#x}", at->address), Tone::kFaint},
               CodeCell(at->text.value_or(""), at->cost)});
  }
  table.Print(terminal);
}

}  // namespace

void AnnotateReport::Print(Terminal& terminal, std::string_view) const {
  const Annotation& annotation = result_;
  const Value& total = annotation.cost.total;
  terminal.Line(annotation.function, Tone::kStrong);
  terminal.Line(fmt::format(
      "{}: {} in its own and inlined code, {} with its calls ({} of the profile{}); the shares "
      "below are of that",
      annotation.type.name, FormatSum(annotation.cost.self.sum, annotation.type),
      FormatSum(total.sum, annotation.type),
      FormatShare(static_cast<double>(total.sum) / static_cast<double>(annotation.all.sum)),
      total.has_counts() ? fmt::format(", {} samples", FormatCount(total.count)) : ""));
  for (auto first = annotation.lines.begin(); first != annotation.lines.end();) {
    const auto end = std::find_if(first, annotation.lines.end(),
                                  [first](const auto& line) { return line.file != first->file; });
    PrintFile(terminal, annotation, {first, end});
    first = end;
  }
  for (const auto& code :
       std::span(annotation.code).first(std::min(annotation.code.size(), kCopiesShown))) {
    PrintCode(terminal, annotation, code);
  }
}

}  // namespace pilotlight
