#include "formats/text/bpf_frames.h"

#include <algorithm>

#include "base/text.h"
#include "formats/perf/script_lines.h"
#include "formats/protobuf/locations.h"
#include "formats/text/lines.h"

namespace pilotlight {
namespace {

// "0x7f3a12" or "[<7f3a12>]".
std::optional<std::uint64_t> ParseAddress(std::string_view word) {
  if (word.starts_with("0x")) return ParseNumber<std::uint64_t>(word.substr(2), 16);
  if (!word.starts_with("[<") || !word.ends_with(">]")) return std::nullopt;
  return ParseNumber<std::uint64_t>(word.substr(2, word.size() - 4), 16);
}

bool IsUnknown(std::string_view symbol) {
  return symbol == "[unknown]" || symbol == "<null sym>" || symbol == "Unknown";
}

// Reads a name, and after its offset "[libc.so.6]", "(/lib/libc.so.6+0x3a12)" or "main.c:12".
PerfFrameLine ParseName(std::string_view text) {
  // Under Python 3 some of bcc's tools print b'name'.
  if (text.size() > 3 && text.starts_with("b'") && text.ends_with('\'')) {
    text = text.substr(2, text.size() - 3);
  }
  if (IsUnknown(text)) return {};
  std::string_view name = text;
  const std::string_view place = TakeLastWord(name);
  if (WithoutOffset(name) == name && !IsUnknown(name)) return {.symbol = WithoutOffset(text)};
  PerfFrameLine frame{.symbol = IsUnknown(name) ? "" : WithoutOffset(name)};
  if (place.size() > 2 && (place.ends_with(']') || place.ends_with(')'))) {
    frame.path = WithoutOffset(place.substr(1, place.size() - 2));
  }
  return frame;
}

PerfFrameLine ParseFrame(std::string_view line) {
  if (BpfFrames::IsNumbered(line)) TakeWord(line);
  constexpr std::size_t kShortestAddress = 5;
  std::string_view rest = line;
  const std::string_view first = TakeWord(rest);
  if (first.size() >= kShortestAddress && IsHexDigits(first) && !rest.empty()) {
    if (auto frame = PerfFrameLine::Parse(line)) {
      if (IsUnknown(frame->symbol)) frame->symbol = {};
      return *frame;
    }
  }
  const auto address = ParseAddress(first);
  if (!address) return ParseName(line);
  const bool has_name = !rest.empty() && rest.front() != '(' && rest.front() != '[';
  PerfFrameLine frame =
      has_name || rest.starts_with("[unknown]") ? ParseName(rest) : PerfFrameLine();
  // bpftrace prints the address in place of a name, and it tells one function from another.
  if (!has_name && !rest.starts_with('[') && !IsKernelAddress(*address)) frame.symbol = first;
  frame.address = *address;
  return frame;
}

template <std::size_t kCount>
bool StartsWithAny(std::string_view text, const std::array<std::string_view, kCount>& starts) {
  return std::ranges::any_of(starts, [text](auto start) { return text.starts_with(start); });
}

}  // namespace

bool IsBpfToolChatter(std::string_view line) {
  return StartsWithAny(
      line, std::to_array<std::string_view>(
                {"Attaching ", "Attached ", "Detaching", "Sampling at ", "Tracing ", "^C"}));
}

bool BpfFrames::IsKernelEntry(std::string_view line) {
  const PerfFrameLine frame = ParseFrame(line);
  return IsKernelAddress(frame.address) ||
         StartsWithAny(frame.symbol,
                       std::to_array<std::string_view>(
                           {"entry_SYSCALL", "asm_exc_", "asm_sysvec_", "asm_common_interrupt",
                            "ret_from_fork", "secondary_startup_64", "common_startup_64", "el0t_",
                            "el0_sync", "__secondary_switched", "__primary_switched"}));
}

bool BpfFrames::IsSwitch(std::string_view line) {
  const std::string_view name = ParseFrame(line).symbol;
  return name == "schedule" || name == "__schedule";
}

bool BpfFrames::IsNumbered(std::string_view line) {
  if (line.starts_with('#')) line.remove_prefix(1);
  return IsDigits(TakeWord(line)) && ParseAddress(TakeWord(line));
}

std::vector<FrameId> BpfFrames::Read(std::span<const std::string_view> kernel,
                                     std::span<const std::string_view> user) {
  std::vector<FrameId> frames;
  for (const bool in_kernel : {true, false}) {
    for (const std::string_view line : in_kernel ? kernel : user) {
      frames.push_back(
          known_[in_kernel ? 1 : 0].Get(line, [&] { return AddFrame(line, in_kernel); }));
    }
  }
  std::ranges::reverse(frames);
  return frames;
}

std::vector<FrameId> BpfFrames::Read(std::span<const std::string_view> lines) {
  const auto user = std::find_if(lines.rbegin(), lines.rend(), IsKernelEntry).base();
  return Read({lines.begin(), user}, {user, lines.end()});
}

FrameId BpfFrames::AddFrame(std::string_view line, bool in_kernel) {
  const PerfFrameLine text = ParseFrame(line);
  in_kernel |= IsKernelAddress(text.address);
  const bool named = !text.symbol.empty() && !(in_kernel && text.symbol.starts_with("0x"));
  const Line place{importer_.AddText(named ? text.symbol : "")};
  return importer_.AddFrame({.kind = in_kernel ? FrameKind::kKernel : FrameKind::kNamed,
                             .binary = importer_.AddBinary("", text.path),
                             .lines = {&place, named ? 1U : 0U}});
}

}  // namespace pilotlight
