#pragma once

#include <compare>
#include <cstdint>
#include <string_view>

namespace pilotlight {

// XXH3. Both widths are the same on every machine and in every release, so they may be stored.
std::uint64_t Hash64(std::string_view bytes, std::uint64_t seed = 0);

struct Hash128 {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  static Hash128 Of(std::string_view bytes);
  auto operator<=>(const Hash128&) const = default;
  friend std::size_t hash_value(const Hash128& hash) { return hash.low; }
};

// Folds `value` into `hash`, for tables in memory.
constexpr std::uint64_t MixHash(std::uint64_t hash, std::uint64_t value) {
  const auto product =
      static_cast<unsigned __int128>(hash ^ value ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

}  // namespace pilotlight
