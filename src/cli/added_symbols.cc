#include "cli/added_symbols.h"

#include <sys/stat.h>

#include "cli/directories.h"

namespace pilotlight {

std::vector<std::string> AddedSymbolDirectories(const std::string& source) {
  std::vector<std::string> directories;
  if (struct stat status{}; stat(source.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
    directories.push_back(source + "/symbols");
  }
  if (const Result<std::string> data = DefaultDataDirectory())
    directories.push_back(*data + "/symbols");
  return directories;
}

}  // namespace pilotlight
