#pragma once

#include <string_view>

// Defined in a file that the build writes (cmake/WriteVersion.cmake).
namespace pilotlight {

std::string_view Version();  // "0.1.0"
std::string_view Commit();   // "807be0f1c2d3", "807be0f1c2d3-modified" or "unknown"

}  // namespace pilotlight
