#include "server/ingest/otlp_routes.h"

#include "base/text.h"
#include "server/ingest/push.h"
#include "server/proto/rpc.h"

namespace pilotlight {
namespace {

Result<net::Response> Export(Ingester& ingester, const net::Request& request) {
  RETURN_IF_ERROR(proto::CheckCallType(request));
  const bool json = proto::IsJsonCall(request);
  const auto read = [&](std::string_view body, const ReadLimits& limits) -> Result<Push> {
    Push push;
    if (body.empty() || (json && Trim(body) == "{}")) return push;  // Valid, and empty.
    ReadOptions options = PushOptions(limits, {});
    options.format = json ? InputFormat::kOtlpJson : InputFormat::kOtlp;
    ASSIGN_OR_RETURN(Imported imported, ImportProfile(body, options));
    const bool is_dated = imported.report.has_own_time;
    RETURN_IF_ERROR(push.Add(std::move(imported), Hash128::Of(body), is_dated, limits));
    return push;
  };
  ASSIGN_OR_RETURN(const PushOutcome outcome, ingester.IngestPush(request, read));
  return proto::OtlpAnswer(request, outcome.warning, outcome.rejected);
}

}  // namespace

void AddOtlpRoutes(Router& router, const std::shared_ptr<Ingester>& ingester) {
  for (const std::string_view path :
       {"/v1development/profiles",
        "/opentelemetry.proto.collector.profiles.v1development.ProfilesService/Export"}) {
    const auto handler = [ingester](const net::Request& request) {
      return Export(*ingester, request);
    };
    router.Post(path, Access::kWrite, handler).format_error = proto::OtlpError;
  }
}

}  // namespace pilotlight
