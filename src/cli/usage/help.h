#pragma once

#include <span>

#include "cli/terminal/terminal.h"
#include "cli/usage/description.h"

namespace pilotlight {

// What `pilotlight --help` and `pilotlight COMMAND --help` print.
void WriteOverview(std::span<const Description> commands, Terminal& out);
void WriteHelp(const Description& command, Terminal& out);

}  // namespace pilotlight
