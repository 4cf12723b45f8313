#pragma once

// Large servers copy their code onto huge pages as they start. It keeps its addresses, but the
// kernel no longer says which file it came from.

#include <span>
#include <string_view>
#include <vector>

#include "symbols/code_mapping.h"

namespace pilotlight {

// Anonymous memory, or a file that only stands for some.
bool MayBeMovedCode(const CodeMapping& mapping);

// Whether the memory at `original` holds that part of its file. `tasks` are as for OpenMapped.
bool HoldsCopyOf(const CodeMapping& original, std::span<const int> tasks);

// The executable mappings in the text of /proc/ID/maps, with moved code as it was before.
std::vector<CodeMapping> ParseCodeWithOrigins(std::string_view maps, std::span<const int> tasks);

}  // namespace pilotlight
