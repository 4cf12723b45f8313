#include "base/bytes.h"
#include "formats/compression.h"
#include "server/ingest/push.h"
#include "server/proto/pyroscope.pb.h"
#include "server/proto/rpc.h"
#include "server/pyroscope/pushed_types.h"
#include "server/pyroscope/routes.h"

namespace pilotlight::pyroscope {
namespace {

constexpr std::size_t kMaxProfiles = 10'000;

Result<LabelMap> ReadLabels(const pb::PushRequest::Series& series) {
  LabelMap labels;
  for (const pb::LabelPair& pair : series.labels()) {
    if (labels.emplace(pair.name(), pair.value()).second) continue;
    return Fail(ErrorCode::kUsage, "a series has the label '{}' twice", pair.name());
  }
  if (labels["__name__"].empty()) {
    return Fail(ErrorCode::kUsage, "a series lacks the label __name__, such as process_cpu");
  }
  return labels;
}

// Takes the expanded size off what the push may still expand to.
Result<Imported> ReadPprof(std::string_view bytes, const LabelMap& labels, ReadLimits& limits) {
  std::string plain;
  if (IsCompressed(bytes)) {
    ASSIGN_OR_RETURN(plain, Expand(bytes, limits.expanded_bytes));
    limits.expanded_bytes -= plain.size();
    bytes = plain;
  }
  if (bytes.empty()) return Imported();
  ReadOptions options = PushOptions(limits, labels);
  options.format = InputFormat::kPprof;
  ASSIGN_OR_RETURN(Imported imported, ImportProfile(bytes, options));
  AdoptPprofTypes(imported, labels.at("__name__"));
  return imported;
}

Hash128 HashSample(const LabelMap& labels, std::string_view id, std::string_view profile) {
  ByteWriter all;
  for (const auto& [name, value] : labels) {
    all.String(name);
    all.String(value);
  }
  all.String(id);
  all.Fixed(Hash128::Of(profile));
  return Hash128::Of(all.bytes());
}

Result<Push> ReadPush(const net::Request& request, std::string_view body, ReadLimits limits) {
  pb::PushRequest call;
  RETURN_IF_ERROR(proto::ReadCall(request, body, call));
  Push push;
  std::size_t profiles = 0;
  for (const pb::PushRequest::Series& series : call.series()) {
    const Result<LabelMap> labels = ReadLabels(series);
    for (const pb::PushRequest::Sample& sample : series.samples()) {
      if (++profiles > kMaxProfiles) {
        return Fail(ErrorCode::kTooLarge, "the push is past the limit of {} profiles",
                    kMaxProfiles);
      }
      const std::string_view id = sample.id();
      const std::string_view bytes = sample.raw_profile();
      Result<Imported> imported = labels ? ReadPprof(bytes, *labels, limits) : Fail(labels.error());
      if (!imported) {
        if (imported.error().code == ErrorCode::kTooLarge) return Fail(imported.error());
        push.AddUnreadable(imported.error());
        continue;
      }
      const bool is_unique = !id.empty() || imported->report.has_own_time;
      RETURN_IF_ERROR(
          push.Add(*std::move(imported), HashSample(*labels, id, bytes), is_unique, limits));
    }
  }
  return push;
}

}  // namespace

void AddPushRoute(Router& router, const std::shared_ptr<Ingester>& ingester) {
  const auto handler = [ingester](const net::Request& request) -> Result<net::Response> {
    const auto read = [&request](std::string_view body, const ReadLimits& limits) {
      return ReadPush(request, body, limits);
    };
    ASSIGN_OR_RETURN(const PushOutcome outcome, ingester->IngestPush(request, read));
    // The protocol has no partial success. Clients log this error, and do not send again.
    if (outcome.rejected != 0) return Fail(ErrorCode::kBadData, "{}", outcome.warning);
    return proto::AnswerCall(request, pb::Empty());
  };
  router.Post("/push.v1.PusherService/Push", Access::kWrite, handler).format_error =
      proto::ConnectError;
}

}  // namespace pilotlight::pyroscope
