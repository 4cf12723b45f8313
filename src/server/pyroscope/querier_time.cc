#include <algorithm>

#include "server/pyroscope/querier.h"
#include "server/pyroscope/schemas.h"
#include "server/pyroscope/selection.h"
#include "server/pyroscope/time_grid.h"

namespace pilotlight::pyroscope {
namespace {

constexpr std::int64_t kHeatmapRows = 20;

// What a point's total is made of, where that is asked for.
enum class Parts { kNone, kSpans, kProfiles };

struct PartKey {
  Time second;  // Of a profile. Those that start in the same second count as one.
  std::string span_id;
  std::string trace_id;

  auto operator<=>(const PartKey&) const = default;
};

struct Point {
  Int128 total = 0;
  std::map<PartKey, Int128> parts;
};

struct Group {
  LabelSet labels;
  Int128 total = 0;
  std::map<Time, Point> points;
};

void KeepLargest(std::vector<Group>& groups, std::int64_t limit) {
  if (limit <= 0 || limit >= std::ssize(groups)) return;
  std::ranges::stable_sort(groups, std::greater(), &Group::total);
  groups.resize(limit);
  std::ranges::sort(groups, {}, &Group::labels);
}

// In the order of their labels.
Result<std::vector<Group>> ReadGroups(const QuerierCall& call, Parts parts) {
  const proto::Message& request = call.request;
  ASSIGN_OR_RETURN(auto selection, TypeSelection::FromRequest(call.source, request, call.cancel));
  ASSIGN_OR_RETURN(const auto grid, TimeGrid::Over(RangeOf(request), request.Double("step")));
  if (selection.query) selection.query->range = grid.range();
  const std::vector<std::string_view> names = request.Texts("group_by");
  const std::vector<std::string> group_by(names.begin(), names.end());
  Split split = grid.split();
  split.labels = group_by;
  if (parts == Parts::kSpans) split.labels.insert(split.labels.end(), {"span_id", "trace_id"});
  if (parts == Parts::kProfiles) split.step = std::min<Duration>(split.step, 1s);
  ASSIGN_OR_RETURN(const Profile totals, selection.Totals(call.source, split));

  std::map<LabelSet, Group> by_labels;
  std::vector<Group*> group_of(totals.dictionary.label_set_count());
  for (const Profile::Row& row : totals.rows) {
    Group*& group = group_of[Index(row.labels)];
    if (group == nullptr) {
      const LabelSet labels = PickLabels(selection.id, totals.dictionary, row.labels, group_by);
      group = &by_labels.try_emplace(labels, labels).first->second;
    }
    Point& point = group->points[grid.PointOf(std::max(row.block, grid.range().from))];
    group->total += row.value.sum;
    point.total += row.value.sum;
    if (parts == Parts::kProfiles) point.parts[{.second = row.block}] += row.value.sum;
    if (parts != Parts::kSpans) continue;
    const PartKey span{
        .span_id = std::string(totals.dictionary.LabelValue(row.labels, "span_id")),
        .trace_id = std::string(totals.dictionary.LabelValue(row.labels, "trace_id"))};
    if (!span.span_id.empty()) point.parts[span] += row.value.sum;
  }
  std::vector<Group> groups;
  groups.reserve(by_labels.size());
  for (auto& [labels, group] : by_labels) groups.push_back(std::move(group));
  KeepLargest(groups, request.Integer("limit"));
  return groups;
}

void WriteExemplar(proto::Builder& message, Time time, const PartKey& span, Int128 value) {
  message.Child("exemplars", [&](proto::Builder& exemplar) {
    exemplar.Integer("timestamp", ToMillis(time)).Text("span_id", span.span_id);
    exemplar.Integer("value", Saturate(value)).Text("trace_id", span.trace_id);
  });
}

void WritePoint(proto::Builder& message, Time time, const Point& point, Parts parts) {
  const double divisor = parts == Parts::kProfiles ? static_cast<double>(point.parts.size()) : 1;
  message.Double("value", static_cast<double>(point.total) / divisor);
  message.Integer("timestamp", ToMillis(time));
  if (parts != Parts::kSpans || point.parts.empty()) return;
  const auto costliest =
      std::ranges::max_element(point.parts, {}, [](const auto& part) { return part.second; });
  WriteExemplar(message, time, costliest->first, costliest->second);
}

// Counts the point's parts by size, with the largest of each row as its exemplar.
void WriteSlot(proto::Builder& slot, Time time, const Point& point, Int128 row_height,
               bool with_exemplars) {
  std::vector<std::int64_t> counts(kHeatmapRows);
  std::map<std::size_t, std::pair<Int128, PartKey>> largest;
  for (const auto& [key, value] : point.parts) {
    const auto row = static_cast<std::size_t>(value / row_height);
    ++counts[row];
    if (with_exemplars && value > largest[row].first) largest[row] = {value, key};
  }
  slot.Integer("timestamp", ToMillis(time)).Integers("counts", counts);
  for (std::int64_t row = 0; row < kHeatmapRows; ++row) {
    slot.Double("y_min", static_cast<double>(row * row_height));
  }
  for (const auto& [row, part] : largest) WriteExemplar(slot, time, part.second, part.first);
}

}  // namespace

Result<std::string> SelectSeries(const QuerierCall& call) {
  Parts parts = Parts::kNone;
  if (call.request.Integer("exemplar_type") == schema::kSpanExemplars) parts = Parts::kSpans;
  if (call.request.Integer("aggregation") == schema::kAverage) parts = Parts::kProfiles;
  ASSIGN_OR_RETURN(const std::vector<Group> groups, ReadGroups(call, parts));

  proto::Builder response(schema::kSelectSeriesResponse);
  for (const Group& group : groups) {
    response.Child("series", [&](proto::Builder& series) {
      WriteLabels(series, group.labels);
      for (const auto& [time, point] : group.points) {
        series.Child("points", [&](auto& message) { WritePoint(message, time, point, parts); });
      }
    });
  }
  return response.Take();
}

Result<std::string> SelectHeatmap(const QuerierCall& call) {
  const bool spans = call.request.Integer("query_type") == schema::kSpanHeatmap;
  const bool exemplars = spans && call.request.Integer("exemplar_type") == schema::kSpanExemplars;
  ASSIGN_OR_RETURN(const auto groups, ReadGroups(call, spans ? Parts::kSpans : Parts::kProfiles));
  Int128 most = 0;
  for (const Group& group : groups) {
    for (const auto& [time, point] : group.points) {
      for (const auto& [key, value] : point.parts) most = std::max(most, value);
    }
  }
  const Int128 row_height = most / kHeatmapRows + 1;

  proto::Builder response(schema::kHeatmapResponse);
  for (const Group& group : groups) {
    response.Child("series", [&](proto::Builder& series) {
      WriteLabels(series, group.labels);
      for (const auto& [time, point] : group.points) {
        if (point.parts.empty()) continue;
        series.Child("slots",
                     [&](auto& slot) { WriteSlot(slot, time, point, row_height, exemplars); });
      }
    });
  }
  return response.Take();
}

}  // namespace pilotlight::pyroscope
