#pragma once

#include <string>

#include "base/unique_fd.h"

namespace pilotlight::symbols {

// The debug file with this build id from the servers in DEBUGINFOD_URLS, through libdebuginfod and
// its cache. Without that variable nothing is loaded or sent. Safe from any thread.
UniqueFd FetchDebugFile(const std::string& build_id);

}  // namespace pilotlight::symbols
