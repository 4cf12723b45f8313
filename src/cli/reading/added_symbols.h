#pragma once

#include <string>
#include <vector>

namespace pilotlight {

// Where `symbols add` keeps files for a SOURCE, and then where else they are looked for: a store's
// own "symbols", and one for recordings and servers: PILOTLIGHT_SYMBOLS_DIR, else "symbols" in the
// default data directory.
std::vector<std::string> AddedSymbolDirectories(const std::string& source);

}  // namespace pilotlight
