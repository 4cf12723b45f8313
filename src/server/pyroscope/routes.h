#pragma once

#include <memory>

#include "profile/source.h"
#include "server/ingest/intake.h"
#include "server/router.h"

// Pyroscope's protocols, for its SDKs and for Grafana.
namespace pilotlight::pyroscope {

void AddIngestRoutes(Router& router, const std::shared_ptr<Intake>& intake);
void AddPushRoute(Router& router, const std::shared_ptr<Intake>& intake);
void AddQuerierRoutes(Router& router, Source& source);
void AddRenderRoutes(Router& router, Source& source);

}  // namespace pilotlight::pyroscope
