#pragma once

// V8's tables from code to source. They are kept as they are and searched from the start, which
// is quicker than unpacking them for the few addresses that are ever asked for.

#include <cstdint>
#include <optional>
#include <string_view>

namespace pilotlight::v8 {

// Seven bits a byte, lowest first.
std::optional<std::uint64_t> TakeNumber(std::string_view& bytes);

struct SourcePosition {
  std::optional<std::uint32_t> character;  // In its script.
  std::optional<std::uint32_t> inlining;   // Nothing in the outermost function.

  static SourcePosition Unpack(std::uint64_t bits);
};

// That of the last entry at or before an offset into bytecode or machine code.
SourcePosition FindPosition(std::string_view table, std::int64_t offset);

// The offset of the bytecode that baseline code has compiled at `code_offset`. Nothing in the
// prologue. `sizes` is Layout::bytecode_sizes.
std::optional<std::uint32_t> FindBytecodeOffset(std::string_view table, std::string_view bytecode,
                                                std::string_view sizes, std::uint64_t code_offset);

}  // namespace pilotlight::v8
