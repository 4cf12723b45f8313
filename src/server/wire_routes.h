#pragma once

#include <memory>

#include "profile/source.h"
#include "server/ingest/intake.h"
#include "server/router.h"

namespace pilotlight {

// The routes of remote/wire.h, through which commands and agents use a server.
void AddWireRoutes(Router& router, Source& source, const std::shared_ptr<Intake>& intake);

}  // namespace pilotlight
