#include "server/pyroscope/querier.h"

#include <algorithm>

#include "server/proto/rpc.h"
#include "server/pyroscope/routes.h"

namespace pilotlight::pyroscope {
namespace {

Result<pb::Empty> AnswerEmpty(Querier&, const pb::Empty&) { return pb::Empty(); }

template <class Request, class Response>
void AddMethod(Router& router, const std::shared_ptr<Queries>& queries, const std::string& path,
               Result<Response> (*method)(Querier&, const Request&)) {
  const auto handler = [method, queries](const net::Request& request) {
    return queries->Read(request.cancel, [&](Querier& querier) -> Result<net::Response> {
      Request message;
      RETURN_IF_ERROR(proto::ReadCall(request, request.body, message));
      ASSIGN_OR_RETURN(Response answer, method(querier, message));
      return proto::AnswerCall(request, std::move(answer));
    });
  };
  router.Post(path, Access::kRead, handler).format_error = proto::ConnectError;
}

}  // namespace

void AddQuerierRoutes(Router& router, const std::shared_ptr<Queries>& queries) {
  const auto add = [&](const char* name, auto* method) {
    AddMethod(router, queries, fmt::format("/querier.v1.QuerierService/{}", name), method);
  };
  add("ProfileTypes", ProfileTypes);
  add("LabelNames", LabelNames);
  add("LabelValues", LabelValues);
  add("Series", Series);
  add("GetProfileStats", GetProfileStats);
  add("SelectMergeStacktraces", SelectMergeStacktraces);
  add("SelectMergeSpanProfile", SelectMergeSpanProfile);
  add("SelectMergeProfile", SelectMergeProfile);
  add("Diff", Diff);
  add("SelectSeries", SelectSeries);
  add("SelectHeatmap", SelectHeatmap);
  add("AnalyzeQuery", AnswerEmpty);
  // Profiles Drilldown asks for its settings, and takes none as its defaults.
  AddMethod(router, queries, "/settings.v1.SettingsService/Get", AnswerEmpty);
}

LabelSet PickLabels(const TypeId& id, const Dictionary& dictionary, LabelSetId labels,
                    std::span<const std::string> names) {
  LabelSet picked;
  for (const std::string& name : names) {
    picked[name] = dictionary.LabelValue(labels, name);
    if (!TypeId::IsOwnLabel(name)) continue;
    for (const auto& [own_name, value] : id.Labels()) {
      if (own_name == name) picked[name] = value;
    }
  }
  std::erase_if(picked, [](const auto& label) { return label.second.empty(); });
  return picked;
}

void WriteLabels(const LabelSet& labels, google::protobuf::RepeatedPtrField<pb::LabelPair>& pairs) {
  for (const auto& [name, value] : labels) {
    pb::LabelPair& pair = *pairs.Add();
    pair.set_name(name);
    pair.set_value(value);
  }
}

}  // namespace pilotlight::pyroscope
