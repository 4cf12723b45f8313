#pragma once

#include <memory>
#include <string>

#include "net/client.h"
#include "server/api/opened_files.h"
#include "server/findings_schedule.h"
#include "server/queries.h"
#include "server/router.h"

namespace pilotlight {

struct ApiOptions {
  std::string title;        // Of what is viewed; empty for a server that takes samples.
  std::string source_root;  // Source is read only below it; not at all if it is empty.
  std::shared_ptr<FindingsSchedule> findings;  // Of a server that takes samples.
  std::shared_ptr<OpenedFiles> files;
};

// A route under /api/v1/ for each report, one that opens a file, and /mcp.
void AddApiRoutes(Router& router, const std::shared_ptr<Queries>& queries, ApiOptions options);

// For `view URL`: that server answers every query in this one's place. It must outlive the router.
void ForwardQueries(Router& router, const net::Client& server, std::string source_root);

// The web page at /, and its assets. They hold no data, so anyone may load them.
void AddPageRoutes(Router& router);

}  // namespace pilotlight
