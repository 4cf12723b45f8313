#include "analysis/heat_map.h"

#include "analysis/json_fields.h"

namespace pilotlight {

Result<HeatMap> QueryHeatMap(Source& source, const Selection& selection) {
  constexpr Duration kCell = Duration(1s) / HeatMap::kRows;
  ASSIGN_OR_RETURN(const Catalog catalog, source.Describe(selection.query, /*with_labels=*/false));
  HeatMap map;
  ASSIGN_OR_RETURN(map.type, ChooseType(catalog.types, selection.query.type));
  if (map.type.aggregation == Aggregation::kGauge) {
    return Fail(ErrorCode::kUsage,
                "{} is a snapshot, which has no moment within a second; "
                "choose another type, or see its history",
                map.type.name);
  }
  TimeRange range = selection.query.range;
  if (!range.bounded()) range = range.Intersect(catalog.range);
  if (range.empty()) return map;
  if (range.to - 1h > range.from) {
    return Fail(ErrorCode::kUsage, "a heat map covers at most an hour; narrow from and to");
  }

  map.start = FloorTime(range.from, 1s);
  map.cells.resize(((range.to - 1ns - map.start) / 1s + 1) * HeatMap::kRows);
  Selection bounded = selection;
  bounded.query.range = range;
  ASSIGN_OR_RETURN(const Profile profile, ReadTotals(source, bounded, {.step = kCell}));
  map.type = profile.type;
  map.notes = profile.notes;
  for (const Profile::Row& row : profile.rows) {
    const auto cell = static_cast<std::size_t>((row.block - map.start) / kCell);
    if (cell < map.cells.size()) map.cells[cell] += row.value.sum;
  }
  return map;
}

void WriteJson(JsonWriter& json, const HeatMap& map) {
  WriteTypeFields(json.BeginObject(), map.type);
  json.Field("from", map.start).Field("rows", HeatMap::kRows);
  json.Key("notes").WriteArray(map.notes).Key("values").BeginArray();
  for (const Int128 cell : map.cells) json.WriteDecimal(cell, map.type.scale);
  json.EndArray().EndObject();
}

}  // namespace pilotlight
