#pragma once

#include <memory>

#include "server/ingest/ingester.h"
#include "server/router.h"

namespace pilotlight {

// The routes of remote/wire.h, through which agents and commands send samples and names.
void AddWireRoutes(Router& router, const std::shared_ptr<Ingester>& ingester);

}  // namespace pilotlight
