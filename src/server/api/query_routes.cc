// The routes that answer with one analysis of one selection.

#include "analysis/annotate/source_text.h"
#include "analysis/check/check.h"
#include "analysis/findings/findings.h"
#include "analysis/growth.h"
#include "analysis/heat_map.h"
#include "analysis/history.h"
#include "analysis/json_fields.h"
#include "analysis/thread_lanes.h"
#include "analysis/top.h"
#include "server/api/api.h"
#include "server/api/html_report.h"

namespace pilotlight::api {
namespace {

constexpr std::size_t kUsualRows = 20;

template <class T>
Answer Reply(const Result<T>& result) {
  if (!result) return Fail(result.error());
  return net::Response::Json(ToJson(*result));
}

void WriteTypes(JsonWriter& json, const Catalog& catalog, bool measures) {
  json.BeginArray();
  for (const ProfileType& type : catalog.types) {
    if (type.is_measure() != measures) continue;
    json.BeginObject().Field("name", type.name).Field("unit", type.unit);
    json.Field("gauge", type.aggregation == Aggregation::kGauge).EndObject();
  }
  json.EndArray();
}

}  // namespace

Answer CatalogRoute(const Call& call) {
  ASSIGN_OR_RETURN(const Subject subject, call.Select());
  ASSIGN_OR_RETURN(const Catalog catalog, subject.source().Describe({}, /*with_labels=*/false));
  const std::string& title = subject.origin.title;
  JsonWriter json;
  json.BeginObject().Field("title", title).Field("live", title.empty()).Field("now", Now());
  WriteRangeFields(json, catalog.range);
  WriteTypes(json.Key("types"), catalog, /*measures=*/false);
  WriteTypes(json.Key("measures"), catalog, /*measures=*/true);
  json.Key("formats").WriteArray(AllOutputFormats().Names());
  return net::Response::Json(json.EndObject().Take());
}

Answer LabelsRoute(const Call& call) {
  ASSIGN_OR_RETURN(const Subject subject, call.Select());
  ASSIGN_OR_RETURN(const std::size_t limit, call.Count("n", 1000));
  ASSIGN_OR_RETURN(const Catalog catalog,
                   subject.source().Describe(subject.selection.query, /*with_labels=*/true));
  JsonWriter json;
  json.BeginObject().Key("labels").BeginArray();
  for (const auto& [name, values] : catalog.labels) {
    json.BeginObject().Field("name", name).Field("value_count", values.size());
    json.Key("values").BeginArray();
    for (std::size_t written = 0; const std::string& value : values) {
      json.Write(value);
      if (++written == limit) break;
    }
    json.EndArray().EndObject();
  }
  return net::Response::Json(json.EndArray().EndObject().Take());
}

Answer TopRoute(const Call& call) {
  ASSIGN_OR_RETURN(const Subject subject, call.Select());
  TopOptions options;
  ASSIGN_OR_RETURN(options.by, call.By());
  ASSIGN_OR_RETURN(options.by_total, call.Flag("by_total"));
  ASSIGN_OR_RETURN(options.cpu_price, call.Number("cpu_price"));
  ASSIGN_OR_RETURN(options.memory_price, call.Number("memory_price"));
  ASSIGN_OR_RETURN(options.limit, call.Count("n", kUsualRows));
  if (call.Text("match").empty())
    return Reply(QueryTop(subject.source(), subject.selection, options));

  ASSIGN_OR_RETURN(const Pattern match, call.Regex("match"));
  const std::size_t limit = std::exchange(options.limit, 0);
  ASSIGN_OR_RETURN(Top top, QueryTop(subject.source(), subject.selection, options));
  std::erase_if(top.rows, [&match](const Top::Row& row) { return !match.MatchesPart(row.name); });
  top.row_count = top.rows.size();
  if (limit != 0 && top.rows.size() > limit) top.rows.resize(limit);
  return net::Response::Json(ToJson(top));
}

Answer HistoryRoute(const Call& call) {
  ASSIGN_OR_RETURN(const Subject subject, call.Select());
  ASSIGN_OR_RETURN(const Grouping by, call.By());
  if (!call.Text("by").empty() && by.kind != Grouping::Kind::kLabel) {
    return Fail(ErrorCode::kUsage,
                "by: a history is split by label:NAME; for one function use focus");
  }
  HistoryOptions options{.label = by.label};
  ASSIGN_OR_RETURN(options.step, call.Step());
  ASSIGN_OR_RETURN(options.limit, call.Count("n", kUsualRows));
  return Reply(QueryHistory(subject.source(), subject.selection, options));
}

Answer CheckRoute(const Call& call) {
  ASSIGN_OR_RETURN(const Subject subject, call.Select());
  return Reply(QueryCheck(subject.source(), subject.selection));
}

Answer FindingsRoute(const Call& call) {
  ASSIGN_OR_RETURN(const Subject subject, call.Select());
  return Reply(QueryFindings(subject.source(), subject.selection));
}

Answer AnnotateRoute(const Call& call) {
  ASSIGN_OR_RETURN(const std::string function, call.Required("function"));
  ASSIGN_OR_RETURN(const Subject subject, call.Select());
  ASSIGN_OR_RETURN(Annotation annotation,
                   QueryAnnotation(subject.source(), subject.selection, function));
  if (const std::string& root = call.context.options.source_root; !root.empty()) {
    RETURN_IF_ERROR(AddSourceText(annotation, root));
  } else if (!annotation.lines.empty()) {
    annotation.notes.emplace_back("to see the text, start the server with --source-root DIR");
  }
  return net::Response::Json(ToJson(annotation));
}

Answer HeatMapRoute(const Call& call) {
  ASSIGN_OR_RETURN(const Subject subject, call.Select());
  return Reply(QueryHeatMap(subject.source(), subject.selection));
}

Answer ThreadsRoute(const Call& call) {
  ASSIGN_OR_RETURN(const Subject subject, call.Select());
  ASSIGN_OR_RETURN(const Duration step, call.Step());
  ASSIGN_OR_RETURN(const std::size_t limit, call.Count("n", kUsualRows));
  return Reply(QueryThreadLanes(subject.source(), subject.selection.query, step, limit));
}

Answer GrowthRoute(const Call& call) {
  ASSIGN_OR_RETURN(Subject subject, call.Select());
  ASSIGN_OR_RETURN(const std::size_t limit, call.Count("n", kUsualRows));
  if (subject.selection.query.type.empty()) subject.selection.query.type = "heap";
  return Reply(QueryGrowth(subject.source(), subject.selection, limit));
}

}  // namespace pilotlight::api
