#pragma once

#include <map>
#include <string>

#include "query/querier.h"
#include "server/proto/pyroscope.pb.h"
#include "server/pyroscope/selection.h"

// The methods of querier.v1.QuerierService.
namespace pilotlight::pyroscope {

// In querier_labels.cc.
Result<pb::ProfileTypesResponse> ProfileTypes(Querier& querier,
                                              const pb::ProfileTypesRequest& request);
Result<pb::NamesResponse> LabelNames(Querier& querier, const pb::LabelNamesRequest& request);
Result<pb::NamesResponse> LabelValues(Querier& querier, const pb::LabelValuesRequest& request);
Result<pb::SeriesResponse> Series(Querier& querier, const pb::SeriesRequest& request);
Result<pb::StatsResponse> GetProfileStats(Querier& querier, const pb::Empty& request);

// In querier_stacks.cc.
Result<pb::FlameGraphResponse> SelectMergeStacktraces(Querier& querier,
                                                      const pb::StacktracesRequest& request);
Result<pb::FlameGraphResponse> SelectMergeSpanProfile(Querier& querier,
                                                      const pb::SpanProfileRequest& request);
Result<pb::Pprof> SelectMergeProfile(Querier& querier, const pb::MergeProfileRequest& request);
Result<pb::FlameGraphResponse> Diff(Querier& querier, const pb::DiffRequest& request);

// In querier_time.cc.
Result<pb::SelectSeriesResponse> SelectSeries(Querier& querier,
                                              const pb::SelectSeriesRequest& request);
Result<pb::HeatmapResponse> SelectHeatmap(Querier& querier, const pb::HeatmapRequest& request);

inline std::vector<std::string> ToVector(
    const google::protobuf::RepeatedPtrField<std::string>& field) {
  return {field.begin(), field.end()};
}

// The samples that a request selects. Each method's request has some of the same fields.
template <class Request>
Result<TypeSelection> SelectionOf(Querier& querier, const Request& request) {
  Selection query{.range = RangeOf(request.start(), request.end())};
  if (query.range.empty()) return Fail(ErrorCode::kUsage, "end lies before start");
  ASSIGN_OR_RETURN(query.selector, Selector::Parse(request.label_selector()));
  if constexpr (requires { request.span_selector(); }) {
    RETURN_IF_ERROR(AddChoice(query.selector, "span_id", ToVector(request.span_selector())));
  }
  if constexpr (requires { request.profile_id_selector(); }) {
    if (!request.profile_id_selector().empty()) {
      return Fail(ErrorCode::kUsage,
                  "single profiles are not kept apart; select by labels and time");
    }
    RETURN_IF_ERROR(AddChoice(query.selector, "trace_id", ToVector(request.trace_id_selector())));
  }
  ASSIGN_OR_RETURN(auto selection,
                   TypeSelection::Resolve(querier, request.profile_typeid(), std::move(query)));
  if constexpr (requires { request.stack_trace_selector(); }) {
    if (request.stack_trace_selector().has_go_pgo()) return selection;
    for (const auto& function : request.stack_trace_selector().call_site()) {
      selection.call_site.push_back(function.name());
    }
  }
  return selection;
}

using LabelSet = std::map<std::string, std::string>;

// Those of `names` that a row of this id has, the id's own labels included.
LabelSet PickLabels(const TypeId& id, const Dictionary& dictionary, LabelSetId labels,
                    std::span<const std::string> names);
void WriteLabels(const LabelSet& labels, google::protobuf::RepeatedPtrField<pb::LabelPair>& pairs);

}  // namespace pilotlight::pyroscope
