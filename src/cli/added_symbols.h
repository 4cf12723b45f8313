#pragma once

#include <string>
#include <vector>

namespace pilotlight {

// Where `symbols add` keeps files for a SOURCE, and then where else they are looked for: a store's
// own "symbols", and that of the default data directory, which serves recordings and servers.
std::vector<std::string> AddedSymbolDirectories(const std::string& source);

}  // namespace pilotlight
