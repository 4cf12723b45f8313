#pragma once

// Integers only: floating point would raise flags, or traps, in the program's own environment.

#include <bit>
#include <cstdint>

namespace pilotlight::heap {

constexpr std::uint64_t Scramble(std::uint64_t word) {
  word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
  word = (word ^ word >> 27) * 0x94d049bb133111eb;
  return word ^ word >> 31;
}

// SplitMix64.
class Random {
 public:
  void Stir(std::uint64_t entropy) { state_ = Scramble(state_ ^ entropy); }
  std::uint64_t Next() { return Scramble(state_ += 0x9e3779b97f4a7c15); }

  // Exponentially distributed, rounded down. `mean` is below 2^32.
  std::uint64_t Exponential(std::uint64_t mean) {
    constexpr std::uint64_t kLn2 = 0xb17217f8;  // Times 2^32.
    const std::uint64_t minus_log2 = (std::uint64_t{64} << 32) - Log2(Next() | 1);
    return static_cast<unsigned __int128>(minus_log2) * kLn2 * mean >> 64;
  }

 private:
  // Times 2^32. Each squaring of the mantissa yields one more bit.
  static std::uint64_t Log2(std::uint64_t number) {
    const int zeros = std::countl_zero(number);
    std::uint64_t mantissa = number << zeros >> 32;  // From 1 to 2, times 2^31.
    std::uint64_t log = 63 - zeros;
    for (int bit = 0; bit < 32; ++bit) {
      mantissa = mantissa * mantissa >> 31;
      const std::uint64_t carry = mantissa >> 32;
      mantissa >>= carry;
      log = log << 1 | carry;
    }
    return log;
  }

  std::uint64_t state_ = 0;
};

}  // namespace pilotlight::heap
