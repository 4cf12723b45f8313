#pragma once

// The binaries and debug files that `symbols add` keeps, so that later samples are named too and
// `annotate` finds the code. A directory holds ID.debug for names, and ID.code for instructions.

#include <span>
#include <string>

#include "base/result.h"
#include "base/unique_fd.h"
#include "symbols/worker.h"

namespace pilotlight {

// Copies the file that `image` was loaded from, and creates the directory if need be. What it
// creates belongs to the owner of the directory's parent. It never replaces a file that says more.
Result<> KeepAddedFile(const std::string& directory, int fd, const Image& image);

struct FoundBinary {
  UniqueFd fd;
  std::string path;
  Image image;  // Its segments say where in the file an address is.
};

// The file with this id and its code: at the path that was recorded, or among the added files.
// kNotFound with a remedy if it is in neither place, or if another build has taken its path.
Result<FoundBinary> FindBinary(SymbolWorker& worker, const std::string& file_id,
                               const std::string& recorded_path,
                               std::span<const std::string> added_dirs);

}  // namespace pilotlight
