#include "analysis/grouping.h"

#include <algorithm>
#include <array>

namespace pilotlight {
namespace {

constexpr std::array<std::string_view, 5> kNames{"function", "line", "file", "library", "caller"};
constexpr std::string_view kLabelPrefix = "label:";

}  // namespace

Result<Grouping> Grouping::Parse(std::string_view text) {
  if (text.starts_with(kLabelPrefix) && text.size() > kLabelPrefix.size()) {
    return Grouping{Kind::kLabel, std::string(text.substr(kLabelPrefix.size()))};
  }
  const auto* name = std::ranges::find(kNames, text);
  if (name != kNames.end()) return Grouping{static_cast<Kind>(name - kNames.begin())};
  return Fail(ErrorCode::kUsage,
              "cannot group by '{}'; choose function, line, file, library, caller or label:NAME",
              text);
}

std::string Grouping::ToString() const {
  if (kind == Kind::kLabel) return std::string(kLabelPrefix) + label;
  return std::string(kNames.at(static_cast<int>(kind)));
}

}  // namespace pilotlight
