#include <algorithm>

#include "server/pyroscope/querier.h"
#include "server/pyroscope/selection.h"
#include "server/pyroscope/time_grid.h"

namespace pilotlight::pyroscope {
namespace {

constexpr int kHeatmapRows = 20;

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
template <class Request>
Result<std::vector<Group>> ReadGroups(Querier& querier, const Request& request, Parts parts) {
  ASSIGN_OR_RETURN(auto selection, SelectionOf(querier, request));
  ASSIGN_OR_RETURN(const auto grid,
                   TimeGrid::Over(RangeOf(request.start(), request.end()), request.step()));
  if (selection.query) {
    selection.query->range = grid.range();
    selection.query->while_observed = parts == Parts::kProfiles;
  }
  const std::vector<std::string> group_by = ToVector(request.group_by());
  Split split = grid.split();
  split.labels = group_by;
  split.spread = parts != Parts::kProfiles;  // Those are told apart by when they start.
  if (parts == Parts::kSpans) split.labels.insert(split.labels.end(), {"span_id", "trace_id"});
  if (parts == Parts::kProfiles) split.step = std::min<Duration>(split.step, 1s);
  ASSIGN_OR_RETURN(const Profile totals, selection.Totals(querier, split));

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
  KeepLargest(groups, request.limit());
  return groups;
}

void WriteExemplar(pb::Exemplar& exemplar, Time time, const PartKey& span, Int128 value) {
  exemplar.set_timestamp(ToMillis(time));
  exemplar.set_span_id(span.span_id);
  exemplar.set_trace_id(span.trace_id);
  exemplar.set_value(Saturate(value));
}

void WritePoint(pb::SelectSeriesResponse::Point& message, Time time, const Point& point,
                Parts parts) {
  const double divisor = parts == Parts::kProfiles ? static_cast<double>(point.parts.size()) : 1;
  message.set_value(static_cast<double>(point.total) / divisor);
  message.set_timestamp(ToMillis(time));
  if (parts != Parts::kSpans || point.parts.empty()) return;
  const auto costliest =
      std::ranges::max_element(point.parts, {}, [](const auto& part) { return part.second; });
  WriteExemplar(*message.add_exemplars(), time, costliest->first, costliest->second);
}

// Counts the point's parts by size, with the largest of each row as its exemplar.
void WriteSlot(pb::HeatmapResponse::Slot& slot, Time time, const Point& point, Int128 row_height,
               bool with_exemplars) {
  slot.mutable_counts()->Resize(kHeatmapRows, 0);
  std::map<int, std::pair<Int128, PartKey>> largest;
  for (const auto& [key, value] : point.parts) {
    const auto row = static_cast<int>(value / row_height);
    slot.set_counts(row, slot.counts(row) + 1);
    if (with_exemplars && value > largest[row].first) largest[row] = {value, key};
  }
  slot.set_timestamp(ToMillis(time));
  for (int row = 0; row < kHeatmapRows; ++row) {
    slot.add_y_min(static_cast<double>(row * row_height));
  }
  for (const auto& [row, part] : largest) {
    WriteExemplar(*slot.add_exemplars(), time, part.second, part.first);
  }
}

}  // namespace

Result<pb::SelectSeriesResponse> SelectSeries(Querier& querier,
                                              const pb::SelectSeriesRequest& request) {
  Parts parts = request.exemplar_type() == pb::EXEMPLAR_TYPE_SPAN ? Parts::kSpans : Parts::kNone;
  if (request.aggregation() == pb::SelectSeriesRequest::TIME_SERIES_AGGREGATION_TYPE_AVERAGE) {
    parts = Parts::kProfiles;
  }
  ASSIGN_OR_RETURN(const std::vector<Group> groups, ReadGroups(querier, request, parts));

  pb::SelectSeriesResponse response;
  for (const Group& group : groups) {
    auto& series = *response.add_series();
    WriteLabels(group.labels, *series.mutable_labels());
    for (const auto& [time, point] : group.points) {
      WritePoint(*series.add_points(), time, point, parts);
    }
  }
  return response;
}

Result<pb::HeatmapResponse> SelectHeatmap(Querier& querier, const pb::HeatmapRequest& request) {
  const bool spans = request.query_type() == pb::HeatmapRequest::HEATMAP_QUERY_TYPE_SPAN;
  const bool exemplars = spans && request.exemplar_type() == pb::EXEMPLAR_TYPE_SPAN;
  ASSIGN_OR_RETURN(const auto groups,
                   ReadGroups(querier, request, spans ? Parts::kSpans : Parts::kProfiles));
  Int128 most = 0;
  for (const Group& group : groups) {
    for (const auto& [time, point] : group.points) {
      for (const auto& [key, value] : point.parts) most = std::max(most, value);
    }
  }
  const Int128 row_height = most / kHeatmapRows + 1;

  pb::HeatmapResponse response;
  for (const Group& group : groups) {
    auto& series = *response.add_series();
    WriteLabels(group.labels, *series.mutable_labels());
    for (const auto& [time, point] : group.points) {
      if (!point.parts.empty()) WriteSlot(*series.add_slots(), time, point, row_height, exemplars);
    }
  }
  return response;
}

}  // namespace pilotlight::pyroscope
