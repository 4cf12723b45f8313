#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "base/text.h"
#include "formats/json/json.h"
#include "formats/text/folded.h"
#include "formats/text/lines.h"
#include "formats/text/log_line.h"
#include "formats/text_cache.h"

namespace pilotlight {
namespace {

// Removes the value from the end of a line, if it has one.
std::optional<Decimal> TakeValue(std::string_view& line) {
  std::string_view rest = line;
  const auto value = Decimal::Parse(TakeLastWord(rest));
  if (value) line = rest;
  return value;
}

// A stack may begin with '#', as JavaScript's private methods do, but then no blank follows.
bool IsComment(std::string_view line) {
  if (line.starts_with("// ")) return true;
  if (!line.starts_with('#')) return false;
  return line.size() == 1 || IsBlank(line[1]) || line[1] == '#' || !line.contains(';');
}

bool NextRecord(LineReader& lines) {
  while (lines.Next()) {
    if (!lines.line().empty() && !IsComment(lines.line())) return true;
  }
  return false;
}

// "Profile of build 42" is a title or a stack of one frame; nothing tells which.
void NoteLikelyTitle(std::string_view text, Importer& importer) {
  LineReader lines(text);
  if (!NextRecord(lines)) return;
  const std::uint64_t number = lines.number();
  std::string_view first = lines.line();
  if (!TakeValue(first)) return;
  TakeValue(first);
  if (!first.contains(' ') || first.contains(';')) return;
  if (!NextRecord(lines) || !lines.line().contains(';') || lines.line().starts_with(first)) return;
  importer.Note(
      fmt::format("line {} was read as a stack; if it is a title, begin it with #", number));
}

// Counts of the first lines.
struct Sniffed {
  int seen = 0;
  int valued = 0;  // A stack and a number.
  int nested = 0;  // Of those, with several frames.
  int logged = 0;  // A log's entry and a number.
};

Sniffed Sniff(std::string_view text) {
  constexpr int kLinesToSniff = 1000;
  Sniffed count;
  if (LooksLikeJson(text) || LooksBinary(text)) return count;
  const bool is_declared = text.starts_with(Trim(kOneColumnComment));
  for (LineReader lines(text); count.seen < kLinesToSniff && NextRecord(lines); ++count.seen) {
    std::string_view line = lines.line();
    if (!TakeValue(line) || line.find_first_not_of("0123456789.,- \t") == std::string_view::npos) {
      continue;
    }
    TakeValue(line);  // A second column is no word.
    if (!is_declared && IsLogLine(line)) {
      ++count.logged;
    } else {
      ++count.valued;
      if (line.contains(';')) ++count.nested;
    }
  }
  return count;
}

class StackParser {
 public:
  explicit StackParser(Importer& importer) : importer_(importer) {}

  StackId Parse(std::string_view text) {
    frames_.clear();
    if (text.starts_with(';')) text.remove_prefix(1);  // A thread without a name.
    const bool nameless_leaf = text.ends_with(';');
    while (!text.empty() && frames_.size() <= importer_.options().limits.stack_depth) {
      const std::string_view name = TakeUntil(text, ';');
      frames_.push_back(known_.Get(name, [&] { return ParseFrame(name); }));
    }
    if (nameless_leaf) frames_.push_back(importer_.UnknownFrame());
    return importer_.AddStack(frames_);
  }

 private:
  // "_[k]" stays in the name: nothing else here tells the kernel's `read` from a program's.
  FrameId ParseFrame(std::string_view name) {
    const auto take_suffix = [&name](std::string_view suffix) {
      const bool found = name.size() > suffix.size() && name.ends_with(suffix);
      if (found) name.remove_suffix(suffix.size());
      return found;
    };
    if (name.empty() || name == "[unknown]") return importer_.UnknownFrame();
    Line line{.inlined = take_suffix("_[i]")};
    Frame frame{.lines = {&line, 1}};
    if (name.ends_with("_[k]")) {
      frame.kind = FrameKind::kKernel;
    } else if (!line.inlined && take_suffix("_[j]")) {
      frame.kind = FrameKind::kManaged;
    }
    line.function = importer_.AddText(name);
    return importer_.AddFrame(frame);
  }

  Importer& importer_;
  TextCache<FrameId> known_;
  std::vector<FrameId> frames_;
};

}  // namespace

bool HasTwoColumns(std::string_view text) {
  constexpr std::uint64_t kLinesPerException = 20;
  if (text.starts_with(Trim(kOneColumnComment))) return false;
  std::uint64_t with_one = 0;
  std::uint64_t with_two = 0;
  for (LineReader lines(text); NextRecord(lines) && with_one <= with_two + kLinesPerException;) {
    std::string_view line = lines.line();
    if (TakeValue(line)) ++(TakeValue(line) ? with_two : with_one);
  }
  return with_two > with_one * kLinesPerException;
}

bool IsFolded(std::string_view text) {
  const auto [seen, valued, nested, logged] = Sniff(text);
  return valued * 2 > seen || (nested >= std::max(logged, 1) && nested * 10 >= seen);
}

bool IsLog(std::string_view text) {
  const Sniffed lines = Sniff(text);
  return lines.logged * 2 > lines.seen;
}

Result<> ReadFolded(std::string_view text, Importer& importer) {
  const std::vector<std::uint32_t> types =
      HasTwoColumns(text)
          ? std::vector{importer.AddType("before", "count"), importer.AddType("after", "count")}
          : std::vector{importer.AddType("samples", "count")};
  NoteLikelyTitle(text, importer);
  StackParser stacks(importer);
  for (LineReader lines(text); NextRecord(lines);) {
    importer.At("line", lines.number());
    std::string_view line = lines.line();
    std::array<std::optional<Decimal>, 2> values;
    for (std::size_t column = types.size(); column-- > 0;) values[column] = TakeValue(line);
    if (!values[0] && lines.unfinished() && line.contains(';')) return lines.Truncated();
    if (!values[0]) {
      importer.Skip(values[1] ? "it has one value, not two" : "it does not end in a value");
      continue;
    }
    const StackId stack = stacks.Parse(line);
    for (std::size_t column = 0; column < types.size(); ++column) {
      RETURN_IF_ERROR(importer.Add({.type = types[column], .stack = stack}, *values[column]));
    }
  }
  for (const std::uint32_t type : types) importer.TakeAsCounts(type);
  return {};
}

Result<> ReadStackLines(std::string_view text, Importer& importer) {
  const std::uint32_t type = importer.AddType("samples", "count");
  StackParser stacks(importer);
  for (LineReader lines(text); NextRecord(lines);) {
    importer.At("line", lines.number());
    RETURN_IF_ERROR(importer.Add(
        {.type = type, .stack = stacks.Parse(lines.line()), .value = Value::Ticks(1, 1)}));
  }
  return {};
}

}  // namespace pilotlight
