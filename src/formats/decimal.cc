#include "formats/decimal.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"
#include "profile/profile_builder.h"

namespace pilotlight {
namespace {

constexpr int kMaxWholeDigits = 20;

bool AllDigits(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

Decimal Shortest(Decimal number) {
  for (; number.scale > 0 && number.digits % 10 == 0; --number.scale) number.digits /= 10;
  return number;
}

// The digits of `whole` and `fraction`, with the decimal point after the first `point` of them.
std::optional<Decimal> FromDigits(std::string_view whole, std::string_view fraction, long point) {
  const long count = std::ssize(whole) + std::ssize(fraction);
  const auto digit = [&](long at) {
    if (at < 0 || at >= count) return 0;
    return (at < std::ssize(whole) ? whole[at] : fraction[at - whole.size()]) - '0';
  };
  long first = 0;
  while (first < count && digit(first) == 0) ++first;
  if (first == count) return Decimal{};
  if (point - first > kMaxWholeDigits) return std::nullopt;

  Decimal number{.scale = static_cast<int>(std::clamp<long>(count - point, 0, Decimal::kMaxScale))};
  const long end = point + number.scale;
  for (long at = first; at < end; ++at) number.digits = number.digits * 10 + digit(at);
  if (digit(end) >= 5) ++number.digits;
  return Shortest(number);
}

}  // namespace

std::optional<Decimal> Decimal::Parse(std::string_view text) {
  if (const auto whole = ParseNumber<std::int64_t>(text)) return Decimal{*whole};

  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  std::optional<std::int16_t> exponent = 0;
  if (const std::size_t at = text.find_first_of("eE"); at != std::string_view::npos) {
    const std::string_view power = text.substr(at + 1);
    exponent = ParseNumber<std::int16_t>(power.substr(power.starts_with('+') ? 1 : 0));
    text = text.substr(0, at);
  }
  const std::string_view whole = TakeUntil(text, '.');
  if (!exponent || (whole.empty() && text.empty()) || !AllDigits(whole) || !AllDigits(text)) {
    return std::nullopt;
  }
  auto number = FromDigits(whole, text, std::ssize(whole) + *exponent);
  if (number && negative) number->digits = -number->digits;
  return number;
}

std::optional<Decimal> Decimal::Of(double number) {
  std::array<char, 32> text{};
  return Parse({text.data(), std::to_chars(text.begin(), text.end(), number).ptr});
}

Int128 Decimal::DigitsAt(int larger_scale) const {
  return larger_scale == scale ? digits : digits * PowerOfTen(larger_scale - scale);
}

Decimal operator-(Decimal left, Decimal right) {
  const int scale = std::max(left.scale, right.scale);
  return Shortest({left.DigitsAt(scale) - right.DigitsAt(scale), scale});
}

std::optional<std::int64_t> NanosPerUnit(std::string_view unit) {
  if (unit == "nanoseconds" || unit == "ns") return 1;
  if (unit == "microseconds" || unit == "us") return 1'000;
  if (unit == "milliseconds" || unit == "ms") return 1'000'000;
  if (unit == "seconds" || unit == "s") return 1'000'000'000;
  return std::nullopt;
}

}  // namespace pilotlight
