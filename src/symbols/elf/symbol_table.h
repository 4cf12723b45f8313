#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "symbols/elf/binary_parts.h"

namespace pilotlight::symbols {

struct Symbol {
  std::uint64_t start = 0;
  std::uint64_t end = 0;  // The same as `start` if its size is not stated.
  std::string_view name;
  bool is_function = false;  // Else a mere label.
};

using SymbolFilter = std::function<bool(const Symbol&)>;

// The wanted symbols in the code of a binary, from all its symbol tables: ascending, and for each
// address the one that a caller would know it by, such as "free" and not "__libc_free" or "cfree".
std::vector<Symbol> ReadCodeSymbols(BinaryParts& binary, const SymbolFilter& wanted);

// The variables that a program can write to, such as its locks, in no order.
std::vector<Symbol> ReadVariables(BinaryParts& binary, AddressRange within);

// The symbols that the file itself defines and `wanted` accepts, in no order.
std::vector<Symbol> ReadOwnSymbols(const ElfFile& file, bool (*wanted)(std::string_view name));

// The dynamic relocations that name a symbol: where each applies, by its type.
std::map<std::uint32_t, std::uint64_t> FindRelocations(const ElfFile& file,
                                                       std::string_view symbol);

// Whether its local functions are listed too, so that code belongs to the symbol before it.
bool ListsEveryFunction(BinaryParts& binary);

// The function that a PLT stub leads to.
struct PltTarget {
  AddressRange stub;
  std::string_view symbol;
  std::uint64_t resolver = 0;  // Instead of a symbol: the function that picks an implementation.
};
std::vector<PltTarget> FindPltTargets(const ElfFile& file);

}  // namespace pilotlight::symbols
