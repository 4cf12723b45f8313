#include "cli/label_flag.h"

#include <algorithm>

#include "profile/labels.h"

namespace pilotlight {

void DeclareLabelFlag(Flags& flags, std::vector<std::string_view> reserved,
                      std::function<void(std::string name, std::string value)> add) {
  reserved.push_back(labels::kSource);
  const auto parse = [reserved = std::move(reserved),
                      add = std::move(add)](const std::string& text) -> Result<> {
    const std::string name = text.substr(0, text.find('='));
    if (name.empty() || name == text || name.starts_with("__")) {
      return Fail(ErrorCode::kUsage, "'{}' is not a label; write it like region=eu-west", text);
    }
    if (std::ranges::count(reserved, name) != 0) {
      return Fail(ErrorCode::kUsage, "the label '{}' cannot be set; choose another name", name);
    }
    add(name, text.substr(name.size() + 1));
    return {};
  };
  flags.Add("--label", "KEY=VALUE", "A label for every sample", parse).many = true;
}

}  // namespace pilotlight
