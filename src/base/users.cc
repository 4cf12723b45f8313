#include "base/users.h"

#include <unistd.h>

#include <cstdlib>

#include "base/text.h"

namespace pilotlight {

std::optional<uid_t> SudoUser() {
  const char* text = std::getenv("SUDO_UID");
  if (geteuid() != 0 || text == nullptr) return std::nullopt;
  return ParseNumber<uid_t>(text);
}

bool IsTrustedUser(uid_t user) { return user == 0 || user == geteuid() || user == SudoUser(); }

bool OthersCanWrite(const struct stat& directory) {
  return !IsTrustedUser(directory.st_uid) || (directory.st_mode & (S_IWGRP | S_IWOTH)) != 0;
}

}  // namespace pilotlight
