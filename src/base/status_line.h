#pragma once

#include <string_view>

// One line of a terminal's standard error that is rewritten in place, and that log lines pass
// above.
namespace pilotlight {

// `text` must be printable, and fit the terminal's width. An empty one removes the line.
void SetStatusLine(std::string_view text);

// What erases the line, if one is shown, for those who are about to write there.
std::string_view StatusLineEraser();

}  // namespace pilotlight
