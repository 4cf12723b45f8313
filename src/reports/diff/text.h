#pragma once

#include <cstddef>
#include <string>

#include "analysis/diff/diff.h"
#include "terminal/terminal.h"

// Both show every row with a verdict, up to `max_rows` (zero for all rows, the unclear too).
namespace pilotlight {

void PrintDiff(Terminal& terminal, const Diff& diff, std::size_t max_rows);

// As GitHub and GitLab render it, for a comment on a pull request.
void PrintDiffMarkdown(Terminal& terminal, const Diff& diff, std::size_t max_rows);

}  // namespace pilotlight
