#pragma once

#include <span>
#include <string>

#include "cli/usage/description.h"

namespace pilotlight {

std::string BashCompletions(std::span<const Description> commands);
std::string ZshCompletions(std::span<const Description> commands);
std::string FishCompletions(std::span<const Description> commands);

}  // namespace pilotlight
