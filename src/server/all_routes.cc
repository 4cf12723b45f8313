#include "server/all_routes.h"

#include "profile/tenant.h"
#include "server/api/routes.h"
#include "server/ingest/otlp_routes.h"
#include "server/pyroscope/routes.h"
#include "server/teams/scoped_store.h"
#include "server/wire_routes.h"

namespace pilotlight {
namespace {

void AddStoreRoutes(Router& router, const std::shared_ptr<Ingester>& ingester,
                    const std::shared_ptr<Queries>& queries, ApiOptions api) {
  AddWireRoutes(router, ingester);
  AddApiRoutes(router, queries, std::move(api));
  AddOtlpRoutes(router, ingester);
  pyroscope::AddIngestRoutes(router, ingester);
  pyroscope::AddPushRoute(router, ingester);
  pyroscope::AddQuerierRoutes(router, queries);
  pyroscope::AddRenderRoutes(router, queries);
}

struct StorePart {
  std::unique_ptr<Source> source;
  std::unique_ptr<Sink> sink;

  StorePart(const Backend& backend, const Selector& scope)
      : source(ScopeSource(backend.source, scope)),
        sink(backend.sink != nullptr ? ScopeSink(*backend.sink, scope) : nullptr) {}
};

// What the routes of all scopes share, and those routes while they are in use.
struct Scopes {
  struct Routes {
    StorePart store;
    Router router;
  };

  Backend backend;
  std::optional<StorePart> default_tenant;
  std::shared_ptr<Ingester> ingester;
  std::shared_ptr<Queries> queries;
  std::shared_ptr<OpenedFiles> files = std::make_shared<OpenedFiles>();
  LruCache<Routes> recent{SIZE_MAX, 1h};

  // They get no source code, since whoever may write a profile could name any team's file in it.
  std::shared_ptr<const Router> Within(const Selector& scope) {
    std::shared_ptr<Routes> routes = recent.Find(scope.ToString());
    if (!routes) {
      routes = std::make_shared<Routes>(StorePart(backend, scope));
      const auto& [source, sink] = routes->store;
      AddStoreRoutes(routes->router, std::make_shared<Ingester>(sink.get(), *source, *ingester),
                     std::make_shared<Queries>(*source, *queries), {.files = files});
      routes->router.Get(
          "/metrics", Access::kRead, [](const net::Request&) -> Result<net::Response> {
            return Fail(
                ErrorCode::kDenied,
                "metrics are of the whole server; use a token without limits, and no tenant");
          });
      routes = recent.Keep(scope.ToString(), routes, 0);
    }
    return {routes, &routes->router};
  }
};

}  // namespace

Router AllRoutes(const Backend& backend) {
  const auto scopes = std::make_shared<Scopes>(backend);
  Source* source = &backend.source;
  Sink* sink = backend.sink;
  if (backend.multi_tenant) {
    const StorePart& part =
        scopes->default_tenant.emplace(backend, Selector{{Matcher::Equal(labels::kTenant, "")}});
    source = part.source.get();
    sink = part.sink.get();
  }
  scopes->ingester = std::make_shared<Ingester>(sink, *source);
  scopes->queries = std::make_shared<Queries>(
      *source, sink != nullptr ? DefaultQueryMemory() : InteractiveQueryMemory());
  const auto findings =
      sink != nullptr ? std::make_shared<FindingsSchedule>(scopes->queries) : nullptr;

  Router router;
  router.within = std::bind_front(&Scopes::Within, scopes);
  AddStoreRoutes(router, scopes->ingester, scopes->queries,
                 {backend.title, backend.source_root, findings, scopes->files});
  AddPageRoutes(router);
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
