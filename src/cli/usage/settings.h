#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "cli/command.h"

// A service's options, from the environment and from config files.
namespace pilotlight {

// What one flag was given.
struct FlagValue {
  std::string origin;  // For errors: "--listen", "PILOTLIGHT_LISTEN" or "a.conf:3: listen".
  std::string text;
};
using FlagValues = std::vector<std::vector<FlagValue>>;  // In the order of Flags::all().

void DeclareConfigFlag(Flags& flags);

// Fills in the flags that the command line left out. The first of these to have a flag, or one of
// its alternatives, decides it: the environment, the command's section of the config files, and
// their lines before any section.
Result<> AddSettings(std::string_view command, const Flags& flags, FlagValues& given);

}  // namespace pilotlight
