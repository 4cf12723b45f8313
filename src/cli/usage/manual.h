#pragma once

#include <span>
#include <string>

#include "cli/usage/description.h"

namespace pilotlight {

// pilotlight(1), in roff.
std::string ManPage(std::span<const Description> commands);
// docs/reference.md
std::string MarkdownReference(std::span<const Description> commands);

}  // namespace pilotlight
