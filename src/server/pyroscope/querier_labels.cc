#include <array>
#include <set>

#include "profile/labels.h"
#include "server/pyroscope/querier.h"
#include "server/pyroscope/schemas.h"
#include "server/pyroscope/selection.h"

namespace pilotlight::pyroscope {
namespace {

// These tell samples apart, and not series.
constexpr auto kSampleLabels = std::to_array<std::string_view>(
    {labels::kPid, labels::kTid, labels::kThread, "span_id", "trace_id"});

// What any of the request's matchers selects.
Result<std::vector<TypeSelection>> SelectMatching(const QuerierCall& call) {
  std::vector<std::string_view> matchers = {"{}"};
  if (call.request.Has("matchers")) matchers = call.request.Texts("matchers");
  std::vector<TypeSelection> all;
  for (const std::string_view text : matchers) {
    Query query{.range = RangeOf(call.request), .cancel = call.cancel};
    ASSIGN_OR_RETURN(query.selector, Selector::Parse(text));
    ASSIGN_OR_RETURN(const auto selections, SelectTypes(call.source, query));
    all.insert(all.end(), selections.begin(), selections.end());
  }
  return all;
}

Result<std::set<std::string>> NamesIn(Source& source, const TypeSelection& selection) {
  ASSIGN_OR_RETURN(const Catalog catalog, source.Describe(*selection.query, /*with_labels=*/true));
  std::set<std::string> names;
  for (const auto& [name, values] : catalog.labels) names.insert(name);
  for (const auto& [name, value] : selection.id.Labels()) names.emplace(name);
  return names;
}

// The combinations of these labels that occur; of all a series' labels if none is named.
Result<std::set<LabelSet>> DistinctLabels(const QuerierCall& call,
                                          std::span<const std::string_view> named) {
  ASSIGN_OR_RETURN(const auto selections, SelectMatching(call));
  std::set<LabelSet> distinct;
  for (const TypeSelection& selection : selections) {
    Split split{.labels = {named.begin(), named.end()}};
    if (named.empty()) {
      ASSIGN_OR_RETURN(auto names, NamesIn(call.source, selection));
      for (const std::string_view name : kSampleLabels) names.erase(std::string(name));
      split.labels = {names.begin(), names.end()};
    }
    ASSIGN_OR_RETURN(const Profile totals, call.source.Totals(*selection.query, split));
    for (const Profile::Row& row : totals.rows) {
      distinct.insert(PickLabels(selection.id, totals.dictionary, row.labels, split.labels));
    }
  }
  distinct.erase(LabelSet());
  return distinct;
}

}  // namespace

Result<std::string> ProfileTypes(const QuerierCall& call) {
  ASSIGN_OR_RETURN(const auto selections, SelectMatching(call));
  std::map<std::string, TypeId> ids;
  for (const TypeSelection& selection : selections) ids[selection.id.ToString()] = selection.id;
  proto::Builder response(schema::kProfileTypesResponse);
  for (const auto& [text, id] : ids) {
    response.Child("profile_types", [&](proto::Builder& type) {
      type.Text("ID", text).Text("name", id.name);
      type.Text("sample_type", id.sample_type).Text("sample_unit", id.sample_unit);
      type.Text("period_type", id.period_type).Text("period_unit", id.period_unit);
    });
  }
  return response.Take();
}

Result<std::string> LabelNames(const QuerierCall& call) {
  ASSIGN_OR_RETURN(const auto selections, SelectMatching(call));
  std::set<std::string> all;
  for (const TypeSelection& selection : selections) {
    ASSIGN_OR_RETURN(auto names, NamesIn(call.source, selection));
    all.merge(names);
  }
  proto::Builder response(schema::kNamesResponse);
  for (const std::string& name : all) response.Text("names", name);
  return response.Take();
}

Result<std::string> LabelValues(const QuerierCall& call) {
  const std::string_view name = call.request.Text("name");
  if (name.empty()) return Fail(ErrorCode::kUsage, "the label's name is missing");
  ASSIGN_OR_RETURN(const auto distinct, DistinctLabels(call, {&name, 1}));
  proto::Builder response(schema::kNamesResponse);
  for (const LabelSet& labels : distinct) response.Text("names", labels.begin()->second);
  return response.Take();
}

Result<std::string> Series(const QuerierCall& call) {
  ASSIGN_OR_RETURN(const auto distinct, DistinctLabels(call, call.request.Texts("label_names")));
  proto::Builder response(schema::kSeriesResponse);
  for (const LabelSet& labels : distinct) {
    response.Child("labels_set", [&labels](proto::Builder& set) { WriteLabels(set, labels); });
  }
  return response.Take();
}

Result<std::string> GetProfileStats(const QuerierCall& call) {
  ASSIGN_OR_RETURN(const Catalog catalog, call.source.Describe({.cancel = call.cancel}, false));
  if (catalog.range.empty()) return "";
  return proto::Builder(schema::kStatsResponse)
      .Integer("data_ingested", 1)
      .Integer("oldest_profile_time", ToMillis(catalog.range.from))
      .Integer("newest_profile_time", ToMillis(catalog.range.to))
      .Take();
}

}  // namespace pilotlight::pyroscope
