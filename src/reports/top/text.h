#pragma once

#include <string>

#include "analysis/top.h"
#include "terminal/terminal.h"

namespace pilotlight {

// A heading with the total, the rows, and the QualityLine.
void PrintTop(Terminal& terminal, const Top& top);

// "9,972 samples, 0 lost; 100% whole stacks; 99.8% named frames"
std::string QualityLine(const Quality& quality);

}  // namespace pilotlight
