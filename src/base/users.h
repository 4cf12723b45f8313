#pragma once

#include <sys/stat.h>

#include <optional>

namespace pilotlight {

// Who ran sudo, if this process is root by way of it.
std::optional<uid_t> SudoUser();

// Root, this process's user, or the one for whom it acts through sudo.
bool IsTrustedUser(uid_t user);

// Whether anyone who is not trusted can add entries to the directory.
bool OthersCanWrite(const struct stat& directory);

}  // namespace pilotlight
