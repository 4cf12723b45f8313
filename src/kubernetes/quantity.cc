#include "kubernetes/quantity.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace pilotlight::kubernetes {

double ParseQuantity(std::string_view text) {
  using Suffix = std::pair<std::string_view, double>;
  constexpr auto kSuffixes = std::to_array<Suffix>({{"n", 1e-9},
                                                    {"u", 1e-6},
                                                    {"m", 1e-3},
                                                    {"", 1},
                                                    {"k", 1e3},
                                                    {"M", 1e6},
                                                    {"G", 1e9},
                                                    {"T", 1e12},
                                                    {"P", 1e15},
                                                    {"Ki", 0x1p10},
                                                    {"Mi", 0x1p20},
                                                    {"Gi", 0x1p30},
                                                    {"Ti", 0x1p40},
                                                    {"Pi", 0x1p50}});
  constexpr double kMost = 1e15;  // No node has as much, and its thousandths still fit 64 bits.
  double number = 0;
  const char* const end = std::from_chars(text.begin(), text.end(), number).ptr;
  const auto* suffix =
      std::ranges::find(kSuffixes, std::string_view(end, text.end()), &Suffix::first);
  const double amount = suffix == kSuffixes.end() ? 0 : number * suffix->second;
  return amount > 0 && amount <= kMost ? amount : 0;
}

}  // namespace pilotlight::kubernetes
