// A record, here with the delimiter between the kernel's frames and the program's:
//
//       vfs_read
//       --
//       read
//       main
//       -                redis-server (1234)
//           12
//
// wakeuptime prints a waker's stack between the lines "target: NAME" and "waker: NAME".
// offwaketime begins with the waker and its stack, outermost first, and ends with the target.

#include <algorithm>
#include <optional>
#include <utility>

#include "formats/text/bpf_frames.h"
#include "formats/text/bpf_stacks.h"
#include "formats/text/lines.h"

namespace pilotlight {
namespace {

using Lines = std::span<const std::string_view>;

struct Thread {
  std::string_view name;
  std::string_view id;
  std::string_view role;  // "waker" or "target", in the tools that show both.
};

// "waker: NAME" or "target: NAME". offwaketime adds the thread's id.
std::optional<Thread> ParseParty(std::string_view line) {
  std::string_view role = TakeWord(line);
  if (role != "waker:" && role != "target:") return std::nullopt;
  role.remove_suffix(1);
  std::string_view name = line;
  const std::string_view id = TakeLastWord(name);
  return IsDigits(id) && !name.empty() ? Thread{name, id, role} : Thread{line, "", role};
}

// Also "- NAME (PID)", or from stackcount "NAME [PID]".
std::optional<Thread> ParseThread(std::string_view line) {
  if (const auto party = ParseParty(line)) return party;
  const bool dashed = line.size() > 1 && line[0] == '-' && IsBlank(line[1]);
  const std::string_view last = TakeLastWord(line);
  if (last.size() < 3 || last.front() != (dashed ? '(' : '[')) return std::nullopt;
  const std::string_view pid = last.substr(1, last.size() - 2);
  if (!IsDigits(pid)) return std::nullopt;
  return Thread{TrimStart(line.substr(dashed ? 1 : 0)), pid};
}

bool IsValue(std::string_view line) { return !line.contains('e') && Decimal::Parse(line); }

// Whether only the value can follow.
bool IsComplete(Lines record) {
  if (record.empty() || !ParseThread(record.back())) return false;
  return record.back().starts_with('-') || (record.size() > 1 && ParseParty(record.back()));
}

// Between offwaketime's two stacks.
bool IsWakeUp(std::string_view line) {
  const std::string_view first = TakeWord(line);
  return (first == "--" || first == "-") && line == first;
}

// What `-T` prints before each report.
bool IsTimeOfDay(std::string_view line) {
  return line.size() == 8 && line[2] == ':' && line[5] == ':' && IsDigit(line[0]);
}

// With `-v`, the C tools number their frames as if they were comments.
bool NextLine(LineReader& lines) {
  while (lines.Next()) {
    if (lines.line().empty()) continue;
    if (!lines.is_comment() || BpfFrames::IsNumbered(lines.line())) return true;
  }
  return false;
}

// Some builds of offcputime print no heading. Each of its stacks ends in the scheduler, unless it
// was lost, and is signed as profile's are.
bool HoldsOnlySwitches(std::string_view text) {
  int records = 0;
  int switches = 0;
  bool switched = false;
  for (LineReader lines(text.substr(0, 1 << 20)); NextLine(lines);) {
    const std::string_view line = lines.line();
    if (line.starts_with("Sampling at ")) return false;
    switched |= line.contains("schedule") && BpfFrames::IsSwitch(line);
    if (!line.starts_with('-') || !ParseThread(line)) continue;
    ++records;
    switches += std::exchange(switched, false) ? 1 : 0;
  }
  return switches > 0.9 * records;
}

class BccReader {
 public:
  BccReader(std::uint32_t type, Importer& importer)
      : type_(type), importer_(importer), frames_(importer) {}

  Result<> Read(std::string_view text) {
    std::vector<std::string_view> record;
    LineReader lines(text);
    while (NextLine(lines)) {
      const std::string_view line = lines.line();
      if (record.empty()) importer_.At("line", lines.number());
      if (lines.indent().empty()) {
        if (!IsBpfToolChatter(line) && !IsTimeOfDay(line)) {
          importer_.Skip("it is not part of a stack");
        }
      } else if (IsValue(line)) {
        RETURN_IF_ERROR(importer_.Add(SampleOf(record), *Decimal::Parse(line)));
        record.clear();
      } else {
        if (IsComplete(record)) {
          importer_.Skip("its value is missing");
          importer_.At("line", lines.number());
          record.clear();
        }
        record.push_back(line);
        RETURN_IF_ERROR(importer_.CheckDepth(record.size()));
      }
    }
    return record.empty() ? Result<>() : lines.Truncated();
  }

 private:
  Sample SampleOf(Lines lines) {
    const auto last = lines.empty() ? std::nullopt : ParseThread(lines.back());
    if (last) lines = lines.first(lines.size() - 1);
    const auto first = lines.empty() ? std::nullopt : ParseThread(lines.front());
    if (first) lines = lines.subspan(1);

    Sample sample{.type = type_, .stack = StackOf(lines)};
    if (const auto owner = last ? last : first) {
      sample.labels = owner->role.empty() ? importer_.AddThread(owner->name, owner->id, "")
                                          : importer_.AddThread(owner->name, "", owner->id);
    }
    if (last && first && !first->role.empty()) {
      const LabelText other{first->role, first->name};
      sample.labels = importer_.AddLabels({&other, 1}, sample.labels);
    }
    return sample;
  }

  // A waker's stack stands upside down on its target's, as offwaketime itself folds them.
  StackId StackOf(Lines lines) {
    const auto wake_up = std::ranges::find_if(lines, IsWakeUp);
    const bool has_waker = wake_up != lines.end();
    std::vector<FrameId> stack = FramesOf(has_waker ? Lines(wake_up + 1, lines.end()) : lines);
    if (has_waker) {
      const std::vector<std::string_view> waker(std::make_reverse_iterator(wake_up), lines.rend());
      stack.push_back(importer_.AddFunction("[woken by]"));
      std::ranges::reverse_copy(FramesOf(waker), std::back_inserter(stack));
    }
    return importer_.AddStack(stack);
  }

  std::vector<FrameId> FramesOf(Lines lines) {
    const auto delimiter =
        std::ranges::find_if(lines, [](auto line) { return line == "--" || line == "-"; });
    if (delimiter == lines.end()) return frames_.Read(lines);
    return frames_.Read({lines.begin(), delimiter}, {delimiter + 1, lines.end()});
  }

  std::uint32_t type_;
  Importer& importer_;
  BpfFrames frames_;
};

}  // namespace

bool HasBccHeading(std::string_view text) {
  constexpr int kLinesToSniff = 5;
  LineReader lines(text);
  for (int seen = 0; seen < kLinesToSniff && lines.NextContent(); ++seen) {
    if (!lines.indent().empty() && ParseParty(lines.line())) return true;
  }
  return IsMemleak(text);
}

bool IsBcc(std::string_view text) {
  if (HasBccHeading(text)) return true;
  constexpr int kLinesToSniff = 100'000;
  int frames = 0;
  int others = 0;
  LineReader lines(text);
  while (frames < kLinesToSniff && others < 50 && NextLine(lines)) {
    std::string_view line = lines.line();
    if (line.starts_with('-') && ParseThread(line)) return true;
    if (!lines.indent().empty() && IsDigits(line)) return frames > 0;
    const bool is_frame = !lines.indent().empty() && !IsValue(TakeLastWord(line));
    frames = is_frame ? frames + 1 : 0;
    if (!is_frame) ++others;
  }
  return false;
}

Result<> ReadBcc(std::string_view text, Importer& importer) {
  if (IsMemleak(text)) return ReadMemleak(text, importer);
  // The tools that sum microseconds mostly say so in their first line.
  const bool is_time =
      text.substr(0, 1024).contains("time (us)") || HasBccHeading(text) || HoldsOnlySwitches(text);
  const std::uint32_t type =
      is_time ? importer.AddType("blocked", "microseconds") : importer.AddType("samples", "count");
  RETURN_IF_ERROR(BccReader(type, importer).Read(text));
  if (!is_time) importer.TakeAsCounts(type);
  return {};
}

}  // namespace pilotlight
