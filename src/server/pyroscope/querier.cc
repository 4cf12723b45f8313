#include "server/pyroscope/querier.h"

#include <algorithm>

#include "server/proto/rpc.h"
#include "server/pyroscope/routes.h"
#include "server/pyroscope/schemas.h"

namespace pilotlight::pyroscope {
namespace {

struct Method {
  std::string_view name;
  proto::Schema request;
  proto::Schema response;
  Result<std::string> (*answer)(const QuerierCall& call);
};

Result<std::string> NothingToSay(const QuerierCall&) { return ""; }

constexpr auto kMethods = std::to_array<Method>({
    {"ProfileTypes", schema::kProfileTypesRequest, schema::kProfileTypesResponse, ProfileTypes},
    {"LabelNames", schema::kLabelNamesRequest, schema::kNamesResponse, LabelNames},
    {"LabelValues", schema::kLabelValuesRequest, schema::kNamesResponse, LabelValues},
    {"Series", schema::kSeriesRequest, schema::kSeriesResponse, Series},
    {"GetProfileStats", schema::kEmpty, schema::kStatsResponse, GetProfileStats},
    {"SelectMergeStacktraces", schema::kStacktracesRequest, schema::kFlameGraphResponse,
     SelectMergeStacktraces},
    {"SelectMergeSpanProfile", schema::kSpanProfileRequest, schema::kFlameGraphResponse,
     SelectMergeStacktraces},
    {"SelectMergeProfile", schema::kMergeProfileRequest, schema::kPprof, SelectMergeProfile},
    {"Diff", schema::kDiffRequest, schema::kFlameGraphResponse, Diff},
    {"SelectSeries", schema::kSelectSeriesRequest, schema::kSelectSeriesResponse, SelectSeries},
    {"SelectHeatmap", schema::kHeatmapRequest, schema::kHeatmapResponse, SelectHeatmap},
    {"AnalyzeQuery", schema::kEmpty, schema::kEmpty, NothingToSay},
});

void AddMethod(Router& router, std::string_view service, const Method& method, Source& source) {
  const auto handler = [method, &source](const net::Request& request) -> Result<net::Response> {
    std::string storage;
    ASSIGN_OR_RETURN(const auto message,
                     proto::ReadCall(request, request.body, method.request, storage));
    ASSIGN_OR_RETURN(std::string answer, method.answer({source, message, request.cancel}));
    return proto::AnswerCall(request, method.response, std::move(answer));
  };
  const std::string path = fmt::format("/{}/{}", service, method.name);
  router.Post(path, Access::kRead, handler).word_error = proto::ConnectError;
}

}  // namespace

void AddQuerierRoutes(Router& router, Source& source) {
  for (const Method& method : kMethods) {
    AddMethod(router, "querier.v1.QuerierService", method, source);
  }
  // Profiles Drilldown asks for its settings, and takes none as its defaults.
  AddMethod(router, "settings.v1.SettingsService",
            {"Get", schema::kEmpty, schema::kEmpty, NothingToSay}, source);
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

void WriteLabels(proto::Builder& message, const LabelSet& labels) {
  for (const auto& [name, value] : labels) {
    message.Child("labels", [&](auto& pair) { pair.Text("name", name).Text("value", value); });
  }
}

}  // namespace pilotlight::pyroscope
