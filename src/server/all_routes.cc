#include "server/all_routes.h"

#include "server/api/routes.h"
#include "server/ingest/otlp_routes.h"
#include "server/pyroscope/routes.h"
#include "server/wire_routes.h"

namespace pilotlight {

Router AllRoutes(const Backend& backend) {
  Router router;
  const auto ingester = std::make_shared<Ingester>(backend.sink, backend.source);
  AddWireRoutes(router, ingester);
  const auto queries = std::make_shared<Queries>(
      backend.source, backend.sink != nullptr ? DefaultQueryMemory() : InteractiveQueryMemory());
  const auto findings =
      backend.sink != nullptr ? std::make_shared<FindingsSchedule>(queries) : nullptr;
  AddApiRoutes(router, queries, {backend.title, backend.source_root, findings});
  AddPageRoutes(router);
  AddOtlpRoutes(router, ingester);
  pyroscope::AddIngestRoutes(router, ingester);
  pyroscope::AddPushRoute(router, ingester);
  pyroscope::AddQuerierRoutes(router, queries);
  pyroscope::AddRenderRoutes(router, queries);

  router.Get("/healthz", Access::kOpen, [health = backend.health](const net::Request& request) {
    const Result<> healthy = health ? health() : Result<>();
    if (healthy) return net::Response::Of("text/plain", "ok\n");
    // Anyone may ask, and the cause can name paths and hosts.
    return net::Response::Of("text/plain",
                             request.peer.local ? healthy.error().message + "\n"
                                                : "the store is failing; the log says why\n",
                             503);
  });
  router
      .Get("/metrics", Access::kRead,
           [&metrics = backend.metrics, findings](const net::Request&) {
             std::string text = metrics.Format();
             if (findings) text += FormatFindingMetrics(findings->log().Standing(Now()));
             return net::Response::Of("text/plain; version=0.0.4; charset=utf-8", std::move(text));
           })
      .is_query = false;
  if (backend.upstream != nullptr) ForwardQueries(router, *backend.upstream, backend.source_root);
  return router;
}

}  // namespace pilotlight
