#include "formats/text/bpf_frames.h"

#include <algorithm>

#include "base/text.h"
#include "formats/perf/script_lines.h"
#include "formats/protobuf/locations.h"
#include "formats/text/lines.h"

namespace pilotlight {
namespace {

PerfFrameLine ParseFrame(std::string_view line) {
  constexpr std::size_t kShortestAddress = 5;
  std::string_view rest = line;
  const std::string_view first = TakeWord(rest);
  if (first.size() >= kShortestAddress && IsHexDigits(first) && !rest.empty()) {
    if (const auto frame = PerfFrameLine::Parse(line)) return *frame;
  }
  // Under Python 3 some of bcc's tools print b'name'.
  if (line.size() > 3 && line.starts_with("b'") && line.ends_with('\'')) {
    line = line.substr(2, line.size() - 3);
  }
  if (line == "[unknown]") return {};
  const auto address =
      line.starts_with("0x") ? ParseNumber<std::uint64_t>(line.substr(2), 16) : std::nullopt;
  if (address && IsKernelAddress(*address)) return {.address = *address};
  return {.symbol = WithoutOffset(line)};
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

StackId BpfFrames::AddStack(std::span<const std::string_view> kernel,
                            std::span<const std::string_view> user) {
  std::vector<FrameId> frames;
  for (const bool in_kernel : {true, false}) {
    for (const std::string_view line : in_kernel ? kernel : user) {
      frames.push_back(
          known_[in_kernel ? 1 : 0].Get(line, [&] { return AddFrame(line, in_kernel); }));
    }
  }
  std::ranges::reverse(frames);
  return importer_.AddStack(frames);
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
