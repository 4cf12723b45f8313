#pragma once

#include <string_view>

namespace pilotlight {

// Whether `text`, which is a line without the number that ends it, is a log's entry and no folded
// stack. The format has no mark of its own, so this goes by what no function or thread is called.
bool IsLogLine(std::string_view text);

}  // namespace pilotlight
