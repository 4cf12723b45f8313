#pragma once

// Finds where to write without following a link that someone else may have planted, in any part of
// the path. Root follows a link only in a directory that nobody else can write. Other users also
// follow their own links, root's, and those of the directory's owner.
//
// Such a link is a kDenied error without an errno; every other error has one.

#include <string>
#include <string_view>

#include "base/result.h"
#include "base/unique_fd.h"

namespace pilotlight {

// Like mkdir -p, for the user alone. Gives the directory, open for reading.
Result<UniqueFd> MakeDirectorySafely(const std::string& path);

// The absolute path, without links, of the file or directory that `path` names.
Result<std::string> ResolveSafely(const std::string& path);
Result<std::string> PathOfDescriptor(int fd);

// An older file is replaced only by a whole new one. Pipes and devices are written in place, unless
// they may have been planted too.
Result<> SaveSafely(const std::string& path, std::string_view bytes);

}  // namespace pilotlight
