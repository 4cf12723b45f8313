#include "formats/perf/script_layout.h"

#include "formats/perf/script_lines.h"

namespace pilotlight {
namespace {

constexpr std::size_t kAddressWidth = 16;

// Whether `word` fills the column of addresses, after a `separator`.
bool IsPaddedAddress(std::string_view word, const LineReader& lines, char separator) {
  const std::string_view so_far(lines.indent().data(), word.data() + word.size());
  if (so_far.size() <= kAddressWidth || !IsHexDigits(word)) return false;
  const std::string_view column = so_far.substr(so_far.size() - kAddressWidth - 1);
  return column.front() == separator && TrimStart(column) == word;
}

}  // namespace

std::optional<PerfLayout> FindPerfLayout(std::string_view text) {
  constexpr std::uint64_t kLinesToSniff = 2000;
  int frames = 0;
  int samples = 0;
  int others = 0;
  int bare_stacks = 0;
  bool has_headings = false;  // Then what look like samples are frames, indented by spaces.
  bool after_blank = true;
  for (LineReader lines(text); lines.number() < kLinesToSniff && lines.Next();
       after_blank = lines.line().empty()) {
    if (lines.line().empty() || lines.is_comment()) continue;
    if (lines.line().starts_with('@')) return std::nullopt;  // bpftrace can print frames so too.
    if (IsPaddedFrame(lines)) {
      ++frames;
      if (after_blank) ++bare_stacks;
    } else if (!FromPaddedAddress(lines).empty()) {
      ++samples;
    } else if (lines.indent().empty() || !IsPerfDetail(lines.line())) {
      ++others;
      has_headings |= PerfHeading::Parse(lines.line()).value_or(PerfHeading()).has_time_or_event();
    }
  }
  if (frames == 0 && !has_headings && samples > others * 10) return PerfLayout::kLineForEachSample;
  if (frames == 0 || frames < others) return std::nullopt;
  return !has_headings && bare_stacks > samples + others ? PerfLayout::kBareStacks
                                                         : PerfLayout::kHeadedStacks;
}

std::string_view FromPaddedAddress(const LineReader& lines) {
  for (std::string_view rest = lines.line(); !rest.empty();) {
    const std::string_view from_word = rest;
    if (IsPaddedAddress(TakeWord(rest), lines, ' ')) return from_word;
  }
  return {};
}

bool IsPaddedFrame(const LineReader& lines) {
  std::string_view line = lines.line();
  return lines.indent().starts_with('\t') && IsPaddedAddress(TakeWord(line), lines, '\t');
}

}  // namespace pilotlight
