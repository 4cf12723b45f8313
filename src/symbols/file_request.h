#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/unique_fd.h"

namespace pilotlight::symbols {

// A further file that reading a binary calls for. The sandbox can open none, so it asks.
struct FileRequest {
  enum class Kind : std::uint8_t {
    kPath,        // In the binary's root. A relative path starts from the binary's directory.
    kDebugLink,   // A name below /usr/lib/debug and the binary's directory, in its root.
    kBuildId,     // A file id in hex: installed in the binary's root or in ours.
    kAdded,       // A file id in hex: among the files that `symbols add` keeps.
    kDebuginfod,  // A file id in hex: from the user's servers.
  };
  static constexpr int kKindCount = 5;

  Kind kind = Kind::kPath;
  std::string name;
};

// Gives no descriptor if there is no such ELF file.
using FileOpener = std::function<UniqueFd(const FileRequest&)>;

}  // namespace pilotlight::symbols
