#include "server/api/routes.h"

#include <array>

#include "server/api/api.h"

namespace pilotlight {

void AddApiRoutes(Router& router, Source& source, ApiOptions options) {
  using namespace api;
  using Handler = Answer (*)(const Call&);
  constexpr auto kQueries = std::to_array<std::pair<std::string_view, Handler>>({
      {"catalog", CatalogRoute},
      {"labels", LabelsRoute},
      {"top", TopRoute},
      {"history", HistoryRoute},
      {"annotate", AnnotateRoute},
      {"check", CheckRoute},
      {"findings", FindingsRoute},
      {"heatmap", HeatMapRoute},
      {"threads", ThreadsRoute},
      {"growth", GrowthRoute},
      {"tree", TreeRoute},
      {"diff", DiffRoute},
      {"diff_tree", DiffTreeRoute},
      {"search", SearchRoute},
      {"export", ExportRoute},
  });

  const auto context = std::make_shared<Context>(source, std::move(options));
  const auto bind = [&context](Handler handler) {
    return [context, handler](const net::Request& request) { return handler({*context, request}); };
  };
  for (const auto& [name, handler] : kQueries) {
    router.Get(fmt::format("/api/v1/{}", name), Access::kRead, bind(handler));
  }
  router.Post("/api/v1/files", Access::kRead, bind(FilesRoute));
}

}  // namespace pilotlight
