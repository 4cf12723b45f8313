#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/int128.h"

namespace pilotlight {

// Builds a binary message from LEB128 varints, little-endian fixed values and counted strings.
class ByteWriter {
 public:
  template <class Unsigned>
  void Varint(Unsigned value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
  }
  // Zigzag-encoded, so small negative numbers are short too.
  void SignedVarint(Int128 value) {
    Varint((static_cast<Uint128>(value) << 1) ^ static_cast<Uint128>(value >> 127));
  }
  template <class T>
    requires std::is_trivially_copyable_v<T>
  void Fixed(const T& value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void String(std::string_view text) {
    Varint(text.size());
    bytes_ += text;
  }
  void Append(std::string_view bytes) { bytes_ += bytes; }

  const std::string& bytes() const { return bytes_; }
  std::string Take() { return std::move(bytes_); }
  void Clear() { bytes_.clear(); }

 private:
  std::string bytes_;
};

// Reads what ByteWriter wrote, from bytes that cannot be trusted. After the first fault every read
// gives zero and ok() is false, so a caller checks once, before it uses the values.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <class Unsigned = std::uint64_t>
  Unsigned Varint() {
    Unsigned value = 0;
    for (unsigned shift = 0; shift < sizeof value * 8 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      value |= static_cast<Unsigned>(byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    Invalidate();
    return 0;
  }
  Int128 SignedVarint() {
    const auto zigzag = Varint<Uint128>();
    return static_cast<Int128>((zigzag >> 1) ^ -(zigzag & 1));
  }
  // A varint that must be below `limit`, such as an index.
  std::uint64_t Below(std::uint64_t limit) {
    if (const std::uint64_t value = Varint(); value < limit) return value;
    Invalidate();
    return 0;
  }
  // The number of items that follow. Each takes a byte or more, which bounds what is allocated.
  std::size_t Count() { return Below(rest_.size()); }
  template <class T>
    requires std::is_trivially_copyable_v<T>
  T Fixed() {
    T value{};
    if (const std::string_view bytes = Take(sizeof value); ok_) {
      std::memcpy(&value, bytes.data(), sizeof value);
    }
    return value;
  }
  std::string_view String() { return Take(Varint()); }
  std::string_view Take(std::size_t size) {
    if (size > rest_.size()) Invalidate();
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  void Invalidate() {
    ok_ = false;
    rest_ = {};
  }
  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace pilotlight
