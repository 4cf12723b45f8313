#include "reports/heatmap/report.h"

namespace pilotlight {

Result<HeatMap> HeatMapReport::Compute(const Input& input, ReportContext&) {
  constexpr Duration kCell = Duration(1s) / HeatMap::kRows;
  const auto& [querier, selection, title] = input;
  HeatMap map;
  ASSIGN_OR_RETURN(map.type, querier.TypeOf(selection));
  if (map.type.aggregation == Aggregation::kGauge) {
    return Fail(ErrorCode::kUsage,
                "{} is a snapshot, which has no moment within a second; choose another type, or "
                "see its history",
                map.type.name);
  }
  TimeRange range = selection.range;
  if (!range.bounded()) range = range.Intersect(querier.range());
  if (range.empty()) return map;
  if (range.to - 1h > range.from) {
    return Fail(ErrorCode::kUsage, "a heat map covers at most an hour; narrow from and to");
  }

  map.start = FloorTime(range.from, 1s);
  map.cells.resize(((range.to - 1ns - map.start) / 1s + 1) * HeatMap::kRows);
  Selection bounded = selection;
  bounded.range = range;
  ASSIGN_OR_RETURN(const Profile profile, querier.Totals(bounded, {.step = kCell, .spread = true}));
  map.type = profile.type;
  map.notes = profile.notes;
  for (const Profile::Row& row : profile.rows) {
    const auto cell = static_cast<std::size_t>((row.block - map.start) / kCell);
    if (cell < map.cells.size()) map.cells[cell] += row.value.sum;
  }
  return map;
}

void HeatMapReport::Describe(FieldVisitor& fields) {
  fields.Type(result_.type);
  fields.Field("from", result_.start);
  fields.Field("rows", int{HeatMap::kRows});
  fields.Field("values", result_.cells, "From that whole second on, `rows` totals for each second");
  fields.Notes(result_.notes);
}

}  // namespace pilotlight
