#include "formats/compression.h"
#include "profile/labels.h"
#include "server/ingest/pushed.h"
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

Result<Batch> ReadSample(std::string_view pprof, const LabelMap& labels, const ReadLimits& limits) {
  ReadOptions options = PushOptions(limits, labels);
  options.format = InputFormat::kPprof;
  ASSIGN_OR_RETURN(Imported imported, ImportProfile(pprof, options));
  const auto service = labels.find(std::string(labels::kService));
  TellWarnings(imported.report, service == labels.end() ? "an unnamed service" : service->second);
  AdoptPprofTypes(imported, labels.at("__name__"));
  AddOwnLabels(imported.batch);
  return std::move(imported.batch);
}

// Expands one profile, and takes its size off what the push may still expand to.
Result<std::string> Unpack(std::string bytes, ReadLimits& limits) {
  if (!IsCompressed(bytes)) return bytes;
  ASSIGN_OR_RETURN(std::string plain, Expand(bytes, limits.expanded_bytes));
  limits.expanded_bytes -= plain.size();
  return plain;
}

Result<Batch> ReadPush(const net::Request& request, std::string_view body, ReadLimits limits) {
  pb::PushRequest push;
  RETURN_IF_ERROR(proto::ReadCall(request, body, push));
  Batch whole;
  std::size_t profiles = 0;
  bool all_have_ids = true;
  for (pb::PushRequest::Series& series : *push.mutable_series()) {
    ASSIGN_OR_RETURN(const LabelMap labels, ReadLabels(series));
    for (pb::PushRequest::Sample& sample : *series.mutable_samples()) {
      if (++profiles > kMaxProfiles) {
        return Fail(ErrorCode::kTooLarge, "the push is past the limit of {} profiles",
                    kMaxProfiles);
      }
      all_have_ids = all_have_ids && !sample.id().empty();
      ASSIGN_OR_RETURN(const std::string pprof,
                       Unpack(std::move(*sample.mutable_raw_profile()), limits));
      if (pprof.empty()) continue;
      ASSIGN_OR_RETURN(Batch part, ReadSample(pprof, labels, limits));
      RETURN_IF_ERROR(AppendBatch(whole, std::move(part), limits));
    }
  }
  // With its ids in it, the same body again can only be a retry.
  if (all_have_ids) whole.id = Hash128::Of(body);
  return whole;
}

}  // namespace

void AddPushRoute(Router& router, const std::shared_ptr<Intake>& intake) {
  const auto handler = [intake](const net::Request& request) -> Result<net::Response> {
    RETURN_IF_ERROR(intake->Take(request, [&request](auto body, const ReadLimits& limits) {
      return ReadPush(request, body, limits);
    }));
    return proto::AnswerCall(request, pb::Empty());
  };
  router.Post("/push.v1.PusherService/Push", Access::kWrite, handler).word_error =
      proto::ConnectError;
}

}  // namespace pilotlight::pyroscope
