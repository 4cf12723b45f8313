#pragma once

#include <sys/types.h>

#include <string>

#include "base/result.h"

// Where things are kept unless a flag says otherwise, for the user this process now runs as.
namespace pilotlight {

// /var/lib/pilotlight for root and for the service's user, who owns it; else
// $XDG_DATA_HOME/pilotlight.
Result<std::string> DefaultDataDirectory();
// Another user's, whose environment is not known.
std::string DataDirectoryOf(uid_t user);
// /var/spool/pilotlight for root, else $XDG_STATE_HOME/pilotlight/spool.
Result<std::string> DefaultSpoolDirectory();

}  // namespace pilotlight
