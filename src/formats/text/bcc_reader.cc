// A record, here with the delimiter between the kernel's frames and the program's:
//
//       vfs_read
//       --
//       read
//       main
//       -                redis-server (1234)
//           12

#include <algorithm>
#include <optional>

#include "formats/text/bpf_frames.h"
#include "formats/text/bpf_stacks.h"
#include "formats/text/lines.h"

namespace pilotlight {
namespace {

struct Process {
  std::string_view name;
  std::string_view pid;
};

// "- NAME (PID)", or from stackcount "NAME [PID]".
std::optional<Process> ParseProcess(std::string_view line) {
  const bool dashed = line.size() > 1 && line[0] == '-' && IsBlank(line[1]);
  const std::string_view last = TakeLastWord(line);
  if (last.size() < 3 || last.front() != (dashed ? '(' : '[')) return std::nullopt;
  const std::string_view pid = last.substr(1, last.size() - 2);
  if (!IsDigits(pid)) return std::nullopt;
  return Process{TrimStart(line.substr(dashed ? 1 : 0)), pid};
}

bool IsValue(std::string_view line) { return !line.contains('e') && Decimal::Parse(line); }

Result<> AddRecord(std::vector<std::string_view>& lines, std::uint32_t type, Decimal value,
                   BpfFrames& frames, Importer& importer) {
  Sample sample{.type = type};
  if (const auto process = lines.empty() ? std::nullopt : ParseProcess(lines.back())) {
    sample.labels = importer.AddThread(process->name, process->pid, "");
    lines.pop_back();
  }
  auto user = std::ranges::find(lines, "--");
  if (user != lines.end()) {
    user = lines.erase(user);
  } else {
    user = std::find_if(lines.rbegin(), lines.rend(), BpfFrames::IsKernelEntry).base();
  }
  sample.stack = frames.AddStack({lines.begin(), user}, {user, lines.end()});
  lines.clear();
  return importer.Add(sample, value);
}

}  // namespace

bool IsBcc(std::string_view text) {
  constexpr int kLinesToJudge = 100'000;
  int frames = 0;
  int others = 0;
  LineReader lines(text);
  while (frames < kLinesToJudge && others < 50 && lines.NextContent()) {
    std::string_view line = lines.line();
    if (ParseProcess(line) && line.starts_with('-')) return true;
    if (!lines.indent().empty() && IsDigits(line)) return frames > 0;
    const bool is_frame = !lines.indent().empty() && !IsValue(TakeLastWord(line));
    frames = is_frame ? frames + 1 : 0;
    if (!is_frame) ++others;
  }
  return false;
}

Result<> ReadBcc(std::string_view text, Importer& importer) {
  // offcputime and wakeuptime say in their first line that they sum microseconds.
  const bool is_time = text.substr(0, 1024).contains("time (us)");
  const std::uint32_t type =
      is_time ? importer.AddType("blocked", "microseconds") : importer.AddType("samples", "count");
  BpfFrames frames(importer);
  std::vector<std::string_view> record;
  LineReader lines(text);
  while (lines.NextContent()) {
    const std::string_view line = lines.line();
    if (record.empty()) importer.At("line", lines.number());
    if (lines.indent().empty()) {
      if (!IsBpfToolChatter(line)) importer.Skip("it is not part of a stack");
    } else if (IsValue(line)) {
      RETURN_IF_ERROR(AddRecord(record, type, *Decimal::Parse(line), frames, importer));
    } else if (!record.empty() && record.back().starts_with('-') && ParseProcess(record.back())) {
      importer.Skip("its value is missing");
      record.assign(line.contains(' ') ? 0 : 1, line);
    } else {
      record.push_back(line);
      RETURN_IF_ERROR(importer.CheckDepth(record.size()));
    }
  }
  if (!record.empty()) return lines.Truncated();
  if (!is_time) importer.TakeAsCounts(type);
  return {};
}

}  // namespace pilotlight
