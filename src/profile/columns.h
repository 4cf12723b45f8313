#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "base/bytes.h"

namespace pilotlight {

// Records are written field by field into columns, since like values compress better together.
template <std::size_t kCount>
void WriteColumns(const std::array<ByteWriter, kCount>& columns, ByteWriter& out) {
  for (const ByteWriter& column : columns) out.String(column.bytes());
}

template <std::size_t kCount>
std::array<ByteReader, kCount> ReadColumns(ByteReader& in) {
  return [&]<std::size_t... kAt>(std::index_sequence<kAt...>) {
    return std::array{(static_cast<void>(kAt), ByteReader(in.String()))...};
  }(std::make_index_sequence<kCount>());
}

// Whether every column was read to its end, and no further.
template <std::size_t kCount>
bool AllRead(const std::array<ByteReader, kCount>& columns) {
  return std::ranges::all_of(columns, [](const auto& in) { return in.ok() && in.rest().empty(); });
}

// Differences wrap around, so that any two numbers have one and no input can overflow.
inline void WriteDelta(std::uint64_t value, std::uint64_t base, ByteWriter& out) {
  const std::uint64_t delta = value - base;
  out.Varint(delta << 1 ^ -(delta >> 63));
}

inline std::uint64_t ReadDelta(std::uint64_t base, ByteReader& in) {
  const std::uint64_t zigzag = in.Varint();
  return base + (zigzag >> 1 ^ -(zigzag & 1));
}

}  // namespace pilotlight
