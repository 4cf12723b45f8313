#pragma once

#include <compare>
#include <cstdint>

namespace pilotlight::symbols {

// One of the things that a worker makes of a binary. Each is built, cached and lost on its own.
struct PieceId {
  enum class Kind : std::uint32_t {
    kImage,    // The binary's identity, then the unwind table.
    kSymbols,  // A NameIndex of the symbol tables, the PLT and Go's function table.
    kUnitMap,  // Which group of DWARF units describes which addresses.
    kUnits,    // A NameIndex of one such group.
  };

  Kind kind = Kind::kImage;
  std::uint32_t group = 0;

  auto operator<=>(const PieceId&) const = default;
};

}  // namespace pilotlight::symbols
