#pragma once

#include <compare>
#include <cstdint>

namespace pilotlight::symbols {

// One of the things that a worker builds from a binary: an unwind table or an index of names. Each
// is built and cached on its own, and can fail without the others.
struct ArtifactId {
  enum class Kind : std::uint32_t {
    kImage,    // The binary's identity, then the unwind table.
    kSymbols,  // A NameIndex of the symbol tables, the PLT and Go's function table.
    kUnitMap,  // Which group of DWARF units describes which addresses.
    kUnits,    // A NameIndex of one such group.
  };

  Kind kind = Kind::kImage;
  std::uint32_t group = 0;

  auto operator<=>(const ArtifactId&) const = default;
};

}  // namespace pilotlight::symbols
