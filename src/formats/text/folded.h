#pragma once

// Folded stacks: "main;parse;malloc 12", as FlameGraph's collapsers write them.

#include <string_view>

#include "formats/importer.h"
#include "formats/write.h"

namespace pilotlight {

bool IsFolded(std::string_view text);
Result<> ReadFolded(std::string_view text, Importer& importer);
Result<> ReadStackLines(std::string_view text, Importer& importer);

Result<Exported> WriteFolded(const Profile& profile, const WriteOptions& options);

}  // namespace pilotlight
