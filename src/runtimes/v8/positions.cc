#include "runtimes/v8/positions.h"

namespace pilotlight::v8 {
namespace {

// Zero if it is no bytecode.
std::size_t BytecodeSize(std::string_view bytecode, std::string_view sizes) {
  constexpr std::size_t kWidths = 3;
  const std::size_t count = sizes.size() / kWidths;
  if (bytecode.empty()) return 0;
  // The first two bytecodes are prefixes that widen the operands of the next.
  const auto first = static_cast<std::uint8_t>(bytecode.front());
  const std::size_t prefix = first < kWidths - 1 ? 1 : 0;
  if (bytecode.size() <= prefix) return 0;
  const auto code = static_cast<std::uint8_t>(bytecode[prefix]);
  if (code >= count) return 0;
  return prefix + static_cast<std::uint8_t>(sizes[prefix * (first + 1) * count + code]);
}

}  // namespace

std::optional<std::uint64_t> TakeNumber(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
  return std::nullopt;
}

SourcePosition SourcePosition::Unpack(std::uint64_t bits) {
  // Each field is one more than its value, and zero for none.
  const auto field = [bits](int shift, int width) -> std::optional<std::uint32_t> {
    const std::uint32_t value = bits >> shift & ((1U << width) - 1);
    return value == 0 ? std::nullopt : std::optional(value - 1);
  };
  const bool is_in_cpp = (bits & 1) != 0;
  return {is_in_cpp ? std::nullopt : field(1, 30), field(31, 16)};
}

SourcePosition FindPosition(std::string_view table, std::int64_t offset) {
  // An entry is two differences in zigzag form. The first's sign only marks a statement. Offsets
  // start at -1, which stands for the function's entry.
  std::uint64_t bytes_left = offset + 1;
  std::uint64_t position = 0;
  while (offset >= -1) {
    const auto advance = TakeNumber(table);
    const auto difference = TakeNumber(table);
    if (!advance || !difference || *advance >> 1 > bytes_left) break;
    bytes_left -= *advance >> 1;
    position += *difference >> 1 ^ -(*difference & 1);
  }
  return SourcePosition::Unpack(position);
}

std::optional<std::uint32_t> FindBytecodeOffset(std::string_view table, std::string_view bytecode,
                                                std::string_view sizes, std::uint64_t code_offset) {
  // The table has the size of the prologue, and then of each bytecode's machine code.
  std::optional<std::uint32_t> offset;
  std::size_t next = 0;
  while (const auto code_size = TakeNumber(table)) {
    if (code_offset < *code_size) return offset;
    code_offset -= *code_size;
    if (next >= bytecode.size()) break;
    const std::size_t size = BytecodeSize(bytecode.substr(next), sizes);
    if (size == 0) break;
    offset = next;
    next += size;
  }
  return std::nullopt;
}

}  // namespace pilotlight::v8
