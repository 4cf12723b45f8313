#pragma once

#include <memory>

#include "server/ingest/ingester.h"
#include "server/router.h"

namespace pilotlight {

// OpenTelemetry's profiles, over HTTP and gRPC.
void AddOtlpRoutes(Router& router, const std::shared_ptr<Ingester>& ingester);

}  // namespace pilotlight
