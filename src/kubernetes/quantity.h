#pragma once

#include <string_view>

namespace pilotlight::kubernetes {

// The amount that "250m", "1.5", "64Mi" or "1e6" stands for. Zero for anything else.
double ParseQuantity(std::string_view text);

}  // namespace pilotlight::kubernetes
