#include "server/wire_routes.h"

#include "profile/batch_codec.h"
#include "remote/wire.h"

namespace pilotlight {
namespace {

net::Response WireError(const net::Request&, net::Status status, std::string_view message) {
  return net::Response::Of(wire::kMediaType, std::string(message), status.http);
}

void AddDelivery(Router& router, std::string_view path,
                 std::function<Result<>(const net::Request&)> take) {
  const auto handler = [take =
                            std::move(take)](const net::Request& request) -> Result<net::Response> {
    RETURN_IF_ERROR(take(request));
    return net::Response::Of(wire::kMediaType, "");
  };
  router.Post(path, Access::kWrite, handler).format_error = WireError;
}

}  // namespace

void AddWireRoutes(Router& router, const std::shared_ptr<Ingester>& ingester) {
  AddDelivery(router, wire::kBatchesPath, [ingester](const net::Request& request) {
    return ingester->Ingest(request, [](std::string_view body, const ReadLimits& limits) {
      return DecodeBatch(body, limits.memory_bytes);
    });
  });
  AddDelivery(router, wire::kNamesPath,
              [ingester](const net::Request& request) { return ingester->IngestNames(request); });
}

}  // namespace pilotlight
