#include "formats/perf/script_lines.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/decimal.h"
#include "formats/importer.h"
#include "formats/text/lines.h"

namespace pilotlight {
namespace {

bool IsId(std::string_view word) { return word == "-1" || IsDigits(word); }
bool IsCpu(std::string_view word) {
  return word.starts_with('[') && word.ends_with(']') && IsId(word.substr(1, word.size() - 2));
}
bool IsPidAndTid(std::string_view word) { return IsId(TakeUntil(word, '/')) && IsId(word); }

// "1410597.984841:"
std::optional<Duration> ParseTime(std::string_view word) {
  if (!word.ends_with(':') || !IsDigit(word.front()) || !word.contains('.')) return std::nullopt;
  const auto seconds = Decimal::Parse(word.substr(0, word.size() - 1));
  if (!seconds) return std::nullopt;
  return BoundedDuration(seconds->DigitsAt(9));
}

std::string_view LastWord(std::string_view text) { return TakeLastWord(text); }

// `-F +misc` puts letters for the processor's mode and the kind of record before the time.
std::string_view WithoutModeLetters(std::string_view text) {
  std::string_view rest = text;
  if (TakeLastWord(rest).find_first_not_of("KUHGgMESp") != std::string_view::npos) return text;
  const std::string_view before = LastWord(rest);
  return IsCpu(before) || IsPidAndTid(before) || IsId(before) ? rest : text;
}

// Reads "NAME PID/TID [CPU]" from the right. False if it has neither an id nor a CPU.
bool ReadIdentity(std::string_view text, PerfHeading& heading) {
  const bool has_cpu = IsCpu(LastWord(text));
  if (has_cpu) TakeLastWord(text);
  heading.identity = text;
  if (IsPidAndTid(LastWord(text))) {
    heading.tid = TakeLastWord(text);
    heading.pid = TakeUntil(heading.tid, '/');
  } else if (IsId(LastWord(text))) {
    heading.tid = TakeLastWord(text);
  }
  heading.thread = TrimEnd(text);
  return has_cpu || !heading.tid.empty();
}

void ReadEvent(std::string_view text, PerfHeading& heading) {
  std::string_view word = TakeWord(text);
  if (IsDigits(word) && (text.empty() || text.contains(':'))) {
    heading.period = ParseNumber<std::int64_t>(word);
    word = TakeWord(text);
  }
  if (word.ends_with(':')) {
    heading.event = word.substr(0, word.size() - 1);
    heading.rest = text;
  } else if (!word.empty()) {
    heading.rest = {word.data(), text.data() + text.size()};
  }
}

// Without a time, a period is told from a thread's id by the CPU or the pair of ids before it.
std::optional<PerfHeading> ParseUntimed(std::string_view line) {
  PerfHeading heading;
  for (std::string_view rest = line; !rest.empty();) {
    const std::string_view word = TakeWord(rest);
    if (word.size() < 2 || !word.ends_with(':')) continue;
    std::string_view before = TrimEnd({line.data(), word.data()});
    if (std::string_view earlier = before;
        IsDigits(TakeLastWord(earlier)) &&
        (IsCpu(LastWord(earlier)) || IsPidAndTid(LastWord(earlier)))) {
      before = earlier;
    }
    if (!ReadIdentity(before, heading)) continue;
    ReadEvent(line.substr(before.size()), heading);
    return heading;
  }
  if (ReadIdentity(line, heading)) return heading;
  return std::nullopt;
}

constexpr auto kDetails = std::to_array<std::string_view>({" ABI:", " ilen: ", " insn: "});

// Where the bracket opens that closes at the end of `text`.
std::size_t FindOpeningBracket(std::string_view text) {
  if (!text.ends_with(')')) return std::string_view::npos;
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    depth += static_cast<int>(text[at] == ')') - static_cast<int>(text[at] == '(');
    if (depth == 0) return at;
  }
  return text.rfind("(/");
}

}  // namespace

std::optional<PerfHeading> PerfHeading::Parse(std::string_view line) {
  for (std::string_view rest = line; !rest.empty();) {
    const std::string_view word = TakeWord(rest);
    const auto time = ParseTime(word);
    if (!time) continue;
    PerfHeading heading{.time = time};
    ReadIdentity(WithoutModeLetters(TrimEnd({line.data(), word.data()})), heading);
    ReadEvent(rest, heading);
    return heading;
  }
  return ParseUntimed(line);
}

PerfHeading PerfHeading::ParseKnown(std::string_view text) {
  if (IsDigits(text)) return {};  // An id or a period: nothing tells which.
  if (const auto heading = Parse(text)) return *heading;
  PerfHeading heading;
  if (text.ends_with(':')) ReadEvent(TakeLastWord(text), heading);
  if (!IsDigits(text)) heading.thread = heading.identity = text;
  return heading;
}

std::optional<PerfFrameLine> PerfFrameLine::Parse(std::string_view line) {
  if (!line.ends_with(')')) {
    for (const std::string_view detail : kDetails)
      line = TrimEnd(line.substr(0, line.find(detail)));
  }
  const auto address = ParseNumber<std::uint64_t>(TakeWord(line), 16);
  if (!address) return std::nullopt;
  PerfFrameLine frame{.address = *address};
  const std::size_t open = FindOpeningBracket(line);
  if (open != std::string_view::npos && (open == 0 || IsBlank(line[open - 1]))) {
    const std::string_view path = line.substr(open + 1, line.size() - open - 2);
    frame.has_path_field = true;
    frame.inlined = path == "inlined";
    if (!frame.inlined && path != "[unknown]" && path != "unknown") frame.path = path;
    line = TrimEnd(line.substr(0, open));
  }
  if (line != "[unknown]" && !line.starts_with("+0x")) frame.symbol = WithoutOffset(line);
  return frame;
}

bool IsPerfDetail(std::string_view line) {
  if (std::ranges::any_of(kDetails,
                          [line](auto name) { return line.starts_with(name.substr(1)); })) {
    return true;
  }
  // A source line is "main.c:12" or "libc.so.6[2718a]".
  if (line.ends_with(" (inlined)")) TakeLastWord(line);
  return line.ends_with(']') || (line.contains(':') && IsDigits(line.substr(line.rfind(':') + 1)));
}

}  // namespace pilotlight
