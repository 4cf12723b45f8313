#include "server/ingest/otlp_routes.h"

#include "base/text.h"
#include "server/ingest/pushed.h"
#include "server/proto/rpc.h"

namespace pilotlight {
namespace {

Result<net::Response> Export(Intake& intake, const net::Request& request) {
  RETURN_IF_ERROR(proto::CheckCallType(request));
  const bool json = proto::IsJsonCall(request);
  std::string warnings;
  const auto read = [&](std::string_view body, const ReadLimits& limits) -> Result<Batch> {
    if (body.empty() || (json && Trim(body) == "{}")) return Batch();  // Valid, and empty.
    ReadOptions options = PushOptions(limits, {});
    options.format = json ? InputFormat::kOtlpJson : InputFormat::kOtlp;
    ASSIGN_OR_RETURN(Imported imported, ImportProfile(body, options));
    warnings = TellWarnings(imported.report, "an OTLP exporter");
    AddOwnLabels(imported.batch);
    return std::move(imported.batch);
  };
  RETURN_IF_ERROR(intake.Take(request, read));
  return proto::OtlpAnswer(request, warnings);
}

}  // namespace

void AddOtlpRoutes(Router& router, const std::shared_ptr<Intake>& intake) {
  for (const std::string_view path :
       {"/v1development/profiles",
        "/opentelemetry.proto.collector.profiles.v1development.ProfilesService/Export"}) {
    const auto handler = [intake](const net::Request& request) { return Export(*intake, request); };
    router.Post(path, Access::kWrite, handler).word_error = proto::OtlpError;
  }
}

}  // namespace pilotlight
