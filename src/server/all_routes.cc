#include "server/all_routes.h"

#include "server/api/routes.h"
#include "server/ingest/otlp_routes.h"
#include "server/pyroscope/routes.h"
#include "server/wire_routes.h"

namespace pilotlight {

Router AllRoutes(const Backend& backend) {
  Router router;
  const auto intake = std::make_shared<Intake>(backend.sink, backend.source);
  AddWireRoutes(router, backend.source, intake);
  AddApiRoutes(router, backend.source, {backend.title, backend.source_root});
  AddPageRoutes(router);
  AddOtlpRoutes(router, intake);
  pyroscope::AddIngestRoutes(router, intake);
  pyroscope::AddPushRoute(router, intake);
  pyroscope::AddQuerierRoutes(router, backend.source);
  pyroscope::AddRenderRoutes(router, backend.source);

  router.Get("/healthz", Access::kOpen,
             [](const net::Request&) { return net::Response::Of("text/plain", "ok\n"); });
  router.Get("/metrics", Access::kRead, [&metrics = backend.metrics](const net::Request&) {
    return net::Response::Of("text/plain; version=0.0.4; charset=utf-8", metrics.Format());
  });
  return router;
}

}  // namespace pilotlight
