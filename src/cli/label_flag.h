#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"

namespace pilotlight {

// --label KEY=VALUE, any number of times. It refuses `source` and the other `reserved` names.
void DeclareLabelFlag(Flags& flags, std::vector<std::string_view> reserved,
                      std::function<void(std::string name, std::string value)> add);

}  // namespace pilotlight
