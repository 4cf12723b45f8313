#include "cli/usage/suggestion.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace pilotlight {
namespace {

// Swapping two neighbours is one edit, as it is one slip of the fingers.
std::size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      const std::size_t replaced = cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      cost[i][j] = std::min({replaced, cost[i - 1][j] + 1, cost[i][j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

std::string_view WithoutDashes(std::string_view word) {
  return word.substr(std::min(word.find_first_not_of('-'), word.size()));
}

}  // namespace

std::string Suggestion(std::string_view typed, std::span<const std::string_view> choices) {
  typed = WithoutDashes(typed);
  const auto distance = [typed](std::string_view choice) {
    choice = WithoutDashes(choice);
    const bool is_start = typed.size() > 2 && choice.starts_with(typed) && choice != typed;
    return is_start ? 1 : EditDistance(typed, choice);
  };
  const auto best = std::ranges::min_element(choices, {}, distance);
  if (best == choices.end() || distance(*best) > 2 || distance(*best) >= typed.size()) return "";
  return fmt::format("did you mean '{}'? ", *best);
}

}  // namespace pilotlight
