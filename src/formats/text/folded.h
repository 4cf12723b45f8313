#pragma once

// Folded stacks: "main;parse;malloc 12", as FlameGraph's collapsers write them.

#include <string_view>

#include "formats/importer.h"
#include "formats/write.h"

namespace pilotlight {

// A function's name can end in a number too, so a second column is believed only if next to every
// line has one, and the text does not begin with this comment.
inline constexpr std::string_view kOneColumnComment = "# one value a line\n";
bool HasTwoColumns(std::string_view text);

bool IsFolded(std::string_view text);
// Most of its lines end in a number, but read like a log's. It is not taken for folded stacks.
bool IsLog(std::string_view text);
Result<> ReadFolded(std::string_view text, Importer& importer);
Result<> ReadStackLines(std::string_view text, Importer& importer);

Result<Exported> WriteFolded(const Profile& profile, const WriteOptions& options);

}  // namespace pilotlight
