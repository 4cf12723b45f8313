#pragma once

#include <string>

#include "profile/source.h"
#include "server/router.h"

namespace pilotlight {

struct ApiOptions {
  std::string title;        // Of what is viewed; empty for a server that takes samples.
  std::string source_root;  // Source is read only below it; not at all if it is empty.
};

// The queries under /api/v1/ that docs/api.md lists. `source` must outlive the router. It starts
// threads, which end with the router.
void AddApiRoutes(Router& router, Source& source, ApiOptions options);

// The web page at /, and its assets. They hold no data, so anyone may load them.
void AddPageRoutes(Router& router);

}  // namespace pilotlight
