#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace pilotlight::symbols {

// base + 8 * index + offset, where base and index are registers; if `is_loaded`, the word at that
// address, plus `addend`.
struct Formula {
  std::optional<std::uint64_t> base;
  std::optional<std::uint64_t> index;
  std::int64_t offset = 0;
  bool is_loaded = false;
  std::int64_t addend = 0;
};

// Evaluates a DWARF expression symbolically. Nothing if the result has no such form.
std::optional<Formula> ReduceExpression(std::string_view expression);

// The CFA in an x86-64 PLT is sp + offset, and 8 more from byte `threshold` of each entry.
struct PltFormula {
  std::int64_t offset = 0;
  int threshold = 0;
};
std::optional<PltFormula> MatchPltExpression(std::string_view expression);

}  // namespace pilotlight::symbols
