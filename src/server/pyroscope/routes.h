#pragma once

#include <memory>

#include "server/ingest/ingester.h"
#include "server/queries.h"
#include "server/router.h"

// Pyroscope's protocols, for its SDKs and for Grafana.
namespace pilotlight::pyroscope {

void AddIngestRoutes(Router& router, const std::shared_ptr<Ingester>& ingester);
void AddPushRoute(Router& router, const std::shared_ptr<Ingester>& ingester);
void AddQuerierRoutes(Router& router, const std::shared_ptr<Queries>& queries);
void AddRenderRoutes(Router& router, const std::shared_ptr<Queries>& queries);

}  // namespace pilotlight::pyroscope
