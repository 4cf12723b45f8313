#include <algorithm>

#include "base/json_writer.h"
#include "base/text.h"
#include "server/pyroscope/flame_levels.h"
#include "server/pyroscope/parameters.h"
#include "server/pyroscope/routes.h"
#include "server/pyroscope/selection.h"

namespace pilotlight::pyroscope {
namespace {

// The names of one side's parameters.
struct Side {
  std::string_view query;
  std::string_view from;
  std::string_view until;
};

struct Rendering {
  TypeSelection selection;
  TimeRange range;
};

Result<Rendering> Select(Querier& querier, const net::Request& request, Side side) {
  const auto time = [&request, now = Now()](std::string_view name, std::string_view absent) {
    return ParseTime(request.query.Get(name).empty() ? absent : request.query.Get(name), now);
  };
  Selection query;
  ASSIGN_OR_RETURN(query.range.from, time(side.from, "now-1h"));
  ASSIGN_OR_RETURN(query.range.to, time(side.until, "now"));
  query.range.to += 1ms;
  if (query.range.empty())
    return Fail(ErrorCode::kUsage, "{} lies before {}", side.until, side.from);
  const std::string_view text = request.query.Get(side.query);
  const std::string_view type_id = text.substr(0, text.find('{'));
  ASSIGN_OR_RETURN(query.selector, Selector::Parse(text.substr(type_id.size())));
  ASSIGN_OR_RETURN(auto selection, TypeSelection::Resolve(querier, Trim(type_id), query));
  return Rendering{std::move(selection), query.range};
}

Result<std::int64_t> MaxNodes(const net::Fields& parameters) {
  const std::string_view text =
      parameters.Get(parameters.Has("maxNodes") ? "maxNodes" : "max-nodes");
  if (text.empty()) return 0;
  if (const auto number = ParseNumber<std::int64_t>(text)) return *number;
  return Fail(ErrorCode::kUsage, "maxNodes cannot be '{}'; give a whole number", text);
}

void WriteGraph(JsonWriter& json, const FlameLevels& graph, const TypeId& id) {
  json.Field("version", 1).Key("flamebearer").BeginObject();
  json.Key("names").WriteArray(graph.names).Key("levels").BeginArray();
  for (const auto& level : graph.levels) json.WriteArray(level);
  json.EndArray().Field("numTicks", graph.Total()).Field("maxSelf", graph.max_self).EndObject();

  const bool cpu = id.sample_type == "cpu";
  const bool objects = id.sample_type == "samples" || id.sample_type == "goroutine" ||
                       id.sample_type.ends_with("_objects");
  json.Key("metadata").BeginObject();
  json.Field("format", graph.totals.size() == 1 ? "single" : "double").Field("spyName", "");
  json.Field("sampleRate", cpu ? 1'000'000'000 : 100).Field("name", id.sample_type);
  json.Field("units", cpu ? "samples" : objects ? "objects" : id.sample_unit).EndObject();
}

// The shortest step that gives no more points than a screen can show.
std::chrono::seconds TimelineStep(Duration length) {
  constexpr std::int64_t kMaxPoints = 1000;
  for (const auto step : std::initializer_list<std::chrono::seconds>{10s, 1min, 10min, 1h, 6h}) {
    if (length / step <= kMaxPoints) return step;
  }
  return 24h;
}

// The total over time, and with a `label` also that of each of its values.
Result<> WriteTimelines(JsonWriter& json, Querier& querier, const Rendering& rendering,
                        std::string_view label) {
  const std::chrono::seconds step = TimelineStep(rendering.range.length());
  const Time start = FloorTime(rendering.range.from, step);
  const std::int64_t size = (rendering.range.to - 1ns - start) / step + 1;
  Split split{.step = step, .spread = true};
  if (!label.empty()) split.labels.emplace_back(label);
  ASSIGN_OR_RETURN(const Profile totals, rendering.selection.Totals(querier, split));
  std::map<std::string_view, std::map<std::int64_t, Int128>> groups{{"", {}}};
  for (const Profile::Row& row : totals.rows) {
    const auto point = std::clamp<std::int64_t>((row.block - start) / step, 0, size - 1);
    groups[""][point] += row.value.sum;
    const std::string_view value = totals.dictionary.LabelValue(row.labels, label);
    if (!label.empty()) groups[value.empty() ? "*" : value][point] += row.value.sum;
  }

  const auto write = [&](const std::map<std::int64_t, Int128>& points) {
    std::vector<std::int64_t> samples(size);
    for (const auto& [point, sum] : points) samples[point] = Saturate(sum);
    json.BeginObject()
        .Field("startTime", ToMillis(start) / 1000)
        .Key("samples")
        .WriteArray(samples);
    json.Field("durationDelta", step.count()).Field("watermarks", nullptr).EndObject();
  };
  json.Key("timeline");
  write(groups.extract("").mapped());
  json.Key("groups").BeginObject();
  for (const auto& [value, points] : groups) {
    json.Key(value);
    write(points);
  }
  json.EndObject();
  return {};
}

Result<net::Response> Render(Querier& querier, const net::Request& request) {
  if (request.query.Get("format") == "dot") {
    return Fail(ErrorCode::kUsage, "the format dot is not offered; ask for json");
  }
  ASSIGN_OR_RETURN(const Rendering rendering, Select(querier, request, {"query", "from", "until"}));
  ASSIGN_OR_RETURN(const std::int64_t max_nodes, MaxNodes(request.query));
  ASSIGN_OR_RETURN(const Profile profile,
                   rendering.selection.Merge(querier, {.by_function = true}));
  JsonWriter json;
  WriteGraph(json.BeginObject(), FlameLevels::Of(profile, max_nodes), rendering.selection.id);
  RETURN_IF_ERROR(WriteTimelines(json, querier, rendering, request.query.Get("groupBy")));
  return net::Response::Json(json.EndObject().Take());
}

Result<net::Response> RenderDiff(Querier& querier, const net::Request& request) {
  ASSIGN_OR_RETURN(const auto left,
                   Select(querier, request, {"leftQuery", "leftFrom", "leftUntil"}));
  ASSIGN_OR_RETURN(const auto right,
                   Select(querier, request, {"rightQuery", "rightFrom", "rightUntil"}));
  if (!left.selection.id.Resembles(right.selection.id)) {
    return Fail(ErrorCode::kUsage, "both sides of a diff must have the same profile type");
  }
  ASSIGN_OR_RETURN(const std::int64_t max_nodes, MaxNodes(request.query));
  ASSIGN_OR_RETURN(const Profile before, left.selection.Merge(querier, {.by_function = true}));
  ASSIGN_OR_RETURN(const Profile after, right.selection.Merge(querier, {.by_function = true}));
  const FlameLevels graph = FlameLevels::OfDiff(before, after, max_nodes);
  JsonWriter json;
  WriteGraph(json.BeginObject(), graph, left.selection.id);
  json.Field("leftTicks", graph.totals[0]).Field("rightTicks", graph.totals[1]);
  return net::Response::Json(json.EndObject().Take());
}

}  // namespace

void AddRenderRoutes(Router& router, const std::shared_ptr<Queries>& queries) {
  const auto add = [&](std::string_view path, auto* render) {
    router.Get(path, Access::kRead, [queries, render](const net::Request& request) {
      return queries->Read(request.cancel,
                           [&](Querier& querier) { return render(querier, request); });
    });
  };
  add("/pyroscope/render", Render);
  add("/pyroscope/render-diff", RenderDiff);
}

}  // namespace pilotlight::pyroscope
