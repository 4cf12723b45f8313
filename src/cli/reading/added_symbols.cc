#include "cli/reading/added_symbols.h"

#include <sys/stat.h>

#include <cstdlib>

#include "daemon/directories.h"

namespace pilotlight {

std::vector<std::string> AddedSymbolDirectories(const std::string& source) {
  std::vector<std::string> directories;
  if (struct stat status{}; stat(source.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
    directories.push_back(source + "/symbols");
  }
  if (const char* chosen = std::getenv("PILOTLIGHT_SYMBOLS_DIR");
      chosen != nullptr && *chosen != '\0') {
    directories.emplace_back(chosen);
  } else if (const Result<std::string> data = DefaultDataDirectory())
    directories.push_back(*data + "/symbols");
  return directories;
}

}  // namespace pilotlight
