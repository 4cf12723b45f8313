#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace pilotlight {

// A line `name = value`.
struct ConfigLine {
  std::string place;    // "a.conf:3"
  std::string section;  // The last `[section]` before it in its file, if any.
  std::string name;
  std::string value;
};

// Reads a file, or a directory's *.conf in the order of their names.
Result<std::vector<ConfigLine>> ReadConfig(const std::string& path);

}  // namespace pilotlight
