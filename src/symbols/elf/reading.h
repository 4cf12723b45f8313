#pragma once

// What ByteReader lacks for ELF, DWARF and Go's tables. None of it reads out of bounds.

#include <cstdint>
#include <string_view>

#include "base/bytes.h"

namespace pilotlight::symbols {

// Empty if `offset` lies past the end.
inline std::string_view BytesFrom(std::string_view bytes, std::uint64_t offset) {
  return offset < bytes.size() ? bytes.substr(offset) : std::string_view();
}

// Zero if it does not fit.
template <class T>
T ValueAt(std::string_view bytes, std::uint64_t offset) {
  return ByteReader(BytesFrom(bytes, offset)).Fixed<T>();
}

inline std::string_view CStringAt(std::string_view bytes, std::uint64_t offset) {
  const std::string_view rest = BytesFrom(bytes, offset);
  return rest.substr(0, rest.find('\0'));
}

inline std::string_view ReadCString(ByteReader& reader) {
  const std::string_view text = CStringAt(reader.rest(), 0);
  reader.Take(text.size() + 1);
  return text;
}

constexpr std::int64_t SignExtend(std::uint64_t value, unsigned bits) {
  return bits == 0 || bits >= 64 ? value
                                 : static_cast<std::int64_t>(value << (64 - bits)) >> (64 - bits);
}

inline std::int64_t ReadSleb128(ByteReader& reader) {
  const std::size_t before = reader.rest().size();
  const std::uint64_t value = reader.Varint();
  return SignExtend(value, 7 * (before - reader.rest().size()));
}

}  // namespace pilotlight::symbols
