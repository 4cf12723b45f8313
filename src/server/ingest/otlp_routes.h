#pragma once

#include <memory>

#include "server/ingest/intake.h"
#include "server/router.h"

namespace pilotlight {

// OpenTelemetry's profiles, over HTTP and gRPC.
void AddOtlpRoutes(Router& router, const std::shared_ptr<Intake>& intake);

}  // namespace pilotlight
