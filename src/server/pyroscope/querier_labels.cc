#include <array>
#include <set>

#include "profile/labels.h"
#include "server/pyroscope/querier.h"
#include "server/pyroscope/selection.h"

namespace pilotlight::pyroscope {
namespace {

// These tell samples apart, and not series.
constexpr auto kSampleLabels = std::to_array<std::string_view>(
    {labels::kPid, labels::kTid, labels::kThread, "span_id", "trace_id"});

// What any of `matchers` selects; everything if there are none.
Result<std::vector<TypeSelection>> SelectMatching(Querier& querier, TimeRange range,
                                                  std::vector<std::string> matchers) {
  if (matchers.empty()) matchers = {"{}"};
  std::vector<TypeSelection> all;
  for (const std::string_view text : matchers) {
    Selection query{.range = range};
    ASSIGN_OR_RETURN(query.selector, Selector::Parse(text));
    ASSIGN_OR_RETURN(const auto selections, SelectTypes(querier, query));
    all.insert(all.end(), selections.begin(), selections.end());
  }
  return all;
}

Result<std::set<std::string>> NamesIn(Querier& querier, const TypeSelection& selection) {
  ASSIGN_OR_RETURN(const LabelValueSets labels, querier.Labels(*selection.query));
  std::set<std::string> names;
  for (const auto& [name, values] : labels) names.insert(name);
  for (const auto& [name, value] : selection.id.Labels()) names.emplace(name);
  return names;
}

// The combinations of these labels that occur; of all a series' labels if none is named.
template <class Request>
Result<std::set<LabelSet>> DistinctLabels(Querier& querier, const Request& request,
                                          const std::vector<std::string>& named) {
  const TimeRange range = RangeOf(request.start(), request.end());
  ASSIGN_OR_RETURN(const auto selections,
                   SelectMatching(querier, range, ToVector(request.matchers())));
  std::set<LabelSet> distinct;
  for (const TypeSelection& selection : selections) {
    Split split{.labels = named};
    if (named.empty()) {
      ASSIGN_OR_RETURN(auto names, NamesIn(querier, selection));
      for (const std::string_view name : kSampleLabels) names.erase(std::string(name));
      split.labels = {names.begin(), names.end()};
    }
    ASSIGN_OR_RETURN(const Profile totals, querier.Totals(*selection.query, split));
    for (const Profile::Row& row : totals.rows) {
      distinct.insert(PickLabels(selection.id, totals.dictionary, row.labels, split.labels));
    }
  }
  distinct.erase(LabelSet());
  return distinct;
}

}  // namespace

Result<pb::ProfileTypesResponse> ProfileTypes(Querier& querier,
                                              const pb::ProfileTypesRequest& request) {
  const TimeRange range = RangeOf(request.start(), request.end());
  ASSIGN_OR_RETURN(const auto selections, SelectMatching(querier, range, {}));
  std::map<std::string, TypeId> ids;
  for (const TypeSelection& selection : selections) ids[selection.id.ToString()] = selection.id;
  pb::ProfileTypesResponse response;
  for (const auto& [text, id] : ids) {
    auto& type = *response.add_profile_types();
    type.set_id(text);
    type.set_name(id.name);
    type.set_sample_type(id.sample_type);
    type.set_sample_unit(id.sample_unit);
    type.set_period_type(id.period_type);
    type.set_period_unit(id.period_unit);
  }
  return response;
}

Result<pb::NamesResponse> LabelNames(Querier& querier, const pb::LabelNamesRequest& request) {
  const TimeRange range = RangeOf(request.start(), request.end());
  ASSIGN_OR_RETURN(const auto selections,
                   SelectMatching(querier, range, ToVector(request.matchers())));
  std::set<std::string> all;
  for (const TypeSelection& selection : selections) {
    ASSIGN_OR_RETURN(auto names, NamesIn(querier, selection));
    all.merge(names);
  }
  pb::NamesResponse response;
  for (const std::string& name : all) response.add_names(name);
  return response;
}

Result<pb::NamesResponse> LabelValues(Querier& querier, const pb::LabelValuesRequest& request) {
  if (request.name().empty()) return Fail(ErrorCode::kUsage, "the label's name is missing");
  ASSIGN_OR_RETURN(const auto distinct, DistinctLabels(querier, request, {request.name()}));
  pb::NamesResponse response;
  for (const LabelSet& labels : distinct) response.add_names(labels.begin()->second);
  return response;
}

Result<pb::SeriesResponse> Series(Querier& querier, const pb::SeriesRequest& request) {
  ASSIGN_OR_RETURN(const auto distinct,
                   DistinctLabels(querier, request, ToVector(request.label_names())));
  pb::SeriesResponse response;
  for (const LabelSet& labels : distinct) {
    WriteLabels(labels, *response.add_labels_set()->mutable_labels());
  }
  return response;
}

Result<pb::StatsResponse> GetProfileStats(Querier& querier, const pb::Empty&) {
  pb::StatsResponse response;
  if (querier.range().empty()) return response;
  response.set_data_ingested(true);
  response.set_oldest_profile_time(ToMillis(querier.range().from));
  response.set_newest_profile_time(ToMillis(querier.range().to));
  return response;
}

}  // namespace pilotlight::pyroscope
