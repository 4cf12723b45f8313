#include "runtimes/eval_loop.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace pilotlight {
namespace {

// Other functions are entered only at their start. A few more places allow for bytes that merely
// look like a jump.
constexpr std::size_t kMinEntrances = 6;
constexpr std::uint64_t kLargestPart = 1 << 20;

std::int32_t Int32At(std::string_view code, std::size_t offset) {
  std::int32_t value = 0;
  std::memcpy(&value, code.data() + offset, sizeof value);
  return value;
}

// Where a far jump that starts at `offset` leads, as an offset too.
std::optional<std::int64_t> JumpTarget(std::string_view code, std::int64_t offset) {
  if (kHostMachine != Machine::kX86) {
    const auto instruction = static_cast<std::uint32_t>(Int32At(code, offset));
    if (offset % 4 != 0 || instruction >> 26 != 0b000101) return std::nullopt;  // B
    return offset + (static_cast<std::int32_t>(instruction << 6) >> 4);
  }
  if (code[offset] == '\xe9') return offset + 5 + Int32At(code, offset + 1);
  const bool is_conditional = code[offset] == '\x0f' && (code[offset + 1] & 0xf0) == 0x80;
  return is_conditional ? std::optional(offset + 6 + Int32At(code, offset + 2)) : std::nullopt;
}

// The starts of the "functions" that `code`, at `start`, jumps into the middle of.
std::vector<ElfAddress> ColdParts(std::string_view code, ElfAddress start,
                                  const UnwindTable& table) {
  constexpr std::size_t kLongestJump = 6;
  std::map<ElfAddress, std::set<ElfAddress>> entrances;
  for (std::size_t offset = 0; offset + kLongestJump <= code.size(); ++offset) {
    const std::optional<std::int64_t> target = JumpTarget(code, offset);
    if (!target || static_cast<std::uint64_t>(*target) < code.size()) continue;
    const ElfAddress address{start.value + *target};
    if (const auto function = table.FunctionStart(address)) entrances[*function].insert(address);
  }
  std::vector<ElfAddress> parts;
  for (const auto& [function, places] : entrances) {
    if (places.size() >= kMinEntrances) parts.push_back(function);
  }
  return parts;
}

std::uint64_t FunctionSize(ElfAddress start, const UnwindTable& table) {
  const auto offsets = std::views::iota(std::uint64_t{0}, kLargestPart);
  return *std::ranges::partition_point(offsets, [&](std::uint64_t offset) {
    return table.FunctionStart({start.value + offset}) == start;
  });
}

}  // namespace

Result<EvalLoop> EvalLoop::Find(const LoadedBinary& binary, std::string_view symbol,
                                const ProcessMemory& memory) {
  const auto found = binary.image->runtime_symbols.find(symbol);
  if (found == binary.image->runtime_symbols.end() || found->second.size > kLargestPart) {
    return Fail("this build does not export its evaluation loop");
  }
  EvalLoop loop = WithColdParts(*binary.image, binary.bias, found->second, memory);
  if (loop.empty()) return Fail(ErrorCode::kUnavailable, "cannot read the evaluation loop");
  return loop;
}

EvalLoop EvalLoop::Around(RuntimeAddress address, const Space& space, const ProcessMemory& memory) {
  constexpr std::uint64_t kSmallestLoop = 8 << 10;
  const Space::Mapping* mapping = space.Find(address);
  if (mapping == nullptr || !mapping->file) return {};
  const auto inside = mapping->file->ToElfAddress(mapping->ToFileOffset(address));
  if (!inside) return {};
  const Image& image = *mapping->file->image;
  const std::optional<ElfAddress> start = image.table.FunctionStart(*inside);
  const std::uint64_t size = start ? FunctionSize(*start, image.table) : 0;
  if (size < kSmallestLoop) return {};
  return WithColdParts(image, address.value - inside->value, {*start, size}, memory);
}

EvalLoop EvalLoop::WithColdParts(const Image& image, std::uint64_t bias, Image::RuntimeSymbol main,
                                 const ProcessMemory& memory) {
  const std::optional<std::string> code = memory.Bytes(main.address.value + bias, main.size);
  EvalLoop loop;
  if (!code) return loop;
  loop.parts_.push_back({main.address.value + bias, main.size});
  for (const ElfAddress part : ColdParts(*code, main.address, image.table)) {
    loop.parts_.push_back({part.value + bias, FunctionSize(part, image.table)});
  }
  return loop;
}

bool EvalLoop::Contains(RuntimeAddress address) const {
  return std::ranges::any_of(
      parts_, [address](const Part& part) { return address.value - part.start < part.size; });
}

}  // namespace pilotlight
