#pragma once

#include <span>

#include "cli/usage/description.h"
#include "terminal/terminal.h"

namespace pilotlight {

// What `pilotlight --help` and `pilotlight COMMAND --help` print.
void WriteOverview(std::span<const Description> commands, Terminal& out);
void WriteHelp(const Description& command, Terminal& out);

}  // namespace pilotlight
