#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/unique_fd.h"

namespace pilotlight::fuzz {

// For a parser that opens its input itself.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes) : file_(memfd_create("input", MFD_CLOEXEC)) {
    if (!WriteAll(file_.get(), bytes)) std::abort();
  }

  std::string path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

 private:
  UniqueFd file_;
};

}  // namespace pilotlight::fuzz
