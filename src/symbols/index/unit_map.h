#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "symbols/address_range.h"

namespace pilotlight::symbols {

// DWARF is indexed by groups of compilation units, each when one of its addresses is first asked
// for. The bytes of a unit map are these, ascending.
struct UnitRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t group = 0;
};

// `unit_map` must be aligned to 8.
inline std::optional<std::uint32_t> FindUnitGroup(std::string_view unit_map,
                                                  std::uint64_t address) {
  const std::span ranges(reinterpret_cast<const UnitRange*>(unit_map.data()),
                         unit_map.size() / sizeof(UnitRange));
  const UnitRange* range = FindContaining(ranges, address);
  return range == nullptr ? std::nullopt : std::optional<std::uint32_t>(range->group);
}

}  // namespace pilotlight::symbols
