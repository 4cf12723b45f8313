#pragma once

#include <compare>
#include <cstdint>

#include "symbols/address_range.h"

namespace pilotlight::symbols {

// One of the things that a worker builds from a binary: an unwind table or an index of names. Each
// is built and cached on its own, and can fail without the others.
struct ArtifactId {
  enum class Kind : std::uint32_t {
    kImage,    // The binary's identity, then the unwind table.
    kSymbols,  // A NameIndex of the symbol tables, the PLT and Go's table, for one piece.
    kUnitMap,  // Which group of DWARF units describes which addresses.
    kUnits,    // A NameIndex of one such group.
  };

  Kind kind = Kind::kImage;
  std::uint32_t group = 0;

  // Symbols are indexed in pieces of the address space, so that a binary's size does not decide how
  // much memory that takes. Those past the last number share its piece.
  static constexpr int kPieceBits = 22;
  static ArtifactId SymbolsAt(std::uint64_t address) {
    return {Kind::kSymbols,
            static_cast<std::uint32_t>(std::min<std::uint64_t>(address >> kPieceBits, UINT32_MAX))};
  }
  AddressRange piece() const {
    const std::uint64_t start = std::uint64_t{group} << kPieceBits;
    return {start, group == UINT32_MAX ? UINT64_MAX : start + (1 << kPieceBits)};
  }

  auto operator<=>(const ArtifactId&) const = default;
};

}  // namespace pilotlight::symbols
