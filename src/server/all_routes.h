#pragma once

#include <functional>
#include <string>

#include "net/client.h"
#include "profile/sink.h"
#include "profile/source.h"
#include "server/metrics.h"
#include "server/router.h"

namespace pilotlight {

// What the routes answer from. Its referents outlive the router.
struct Backend {
  Source& source;
  Sink* sink = nullptr;  // None when a file or store is only viewed.
  Metrics& metrics;
  std::string title;  // Of what is viewed; empty for a live server.
  std::string source_root;
  std::function<Result<>()> health;       // The store's, if there is one.
  const net::Client* upstream = nullptr;  // For `view URL`: it answers in place of `source`.
  bool multi_tenant = false;
};

Router AllRoutes(const Backend& backend);

}  // namespace pilotlight
