#include "analysis/findings/findings.h"

#include <algorithm>
#include <array>

#include "analysis/findings/search.h"
#include "analysis/json_fields.h"

namespace pilotlight {
namespace {

bool IsOneOf(const ProfileType& type, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, type.name) != 0;
}

bool IsSum(const ProfileType& type) { return type.aggregation == Aggregation::kSum; }

struct Finder {
  std::string_view sought;
  Result<> (*find)(const Search&);
  // `asked`: the user named this type, or it is the source's default.
  bool (*suits)(const ProfileType& type, bool asked);
};

constexpr auto kFinders = std::to_array<Finder>({
    {"leaks", FindLeaks,
     [](const ProfileType& type, bool) { return !IsSum(type) && type.unit == "bytes"; }},
    {"regressions", FindRegressions,
     [](const ProfileType& type, bool asked) {
       return IsSum(type) && (asked || IsOneOf(type, {"cpu", "alloc", "alloc_space"}));
     }},
    {"contention", FindContention,
     [](const ProfileType& type, bool) {
       return type.name == "lock" && type.unit == "nanoseconds";
     }},
    {"spikes", FindSpikes,
     [](const ProfileType& type, bool asked) {
       return IsSum(type) && (asked || IsOneOf(type, {"cpu", "offcpu", "alloc"}));
     }},
});

void WriteFinding(JsonWriter& json, const Finding& finding) {
  json.BeginObject().Field("kind", KindName(finding.kind)).Field("function", finding.function);
  WriteRangeFields(json.Key("stack").WriteArray(finding.stack), finding.range);
  WriteJson(json.Key("size"), finding.size);
  json.Field("unit", finding.unit).Field("summary", finding.summary);
  json.Field("service", finding.service).Field("type", finding.type);
  json.Field("where", finding.where.ToString());
  if (finding.kind == Finding::Kind::kRegression) {
    json.Field("base_where", finding.base_where.ToString());
    json.Field("base_from", finding.base_range.from).Field("base_to", finding.base_range.to);
  }
  if (finding.kind == Finding::Kind::kContention) {
    json.Field("lock", finding.lock);
    json.Field("holder", finding.holder.empty() ? std::nullopt : std::optional(finding.holder));
    json.Key("holder_stack").WriteArray(finding.holder_stack);
  }
  json.EndObject();
}

}  // namespace

std::string_view KindName(Finding::Kind kind) {
  constexpr std::array<std::string_view, 4> kNames{"leak", "regression", "contention", "spike"};
  return kNames.at(static_cast<int>(kind));
}

Result<Findings> QueryFindings(Source& source, const Selection& selection) {
  ASSIGN_OR_RETURN(const Catalog catalog, source.Describe(selection.query, /*with_labels=*/false));
  ASSIGN_OR_RETURN(const ProfileType chosen, ChooseType(catalog.types, selection.query.type));
  // Stores keep times to a millisecond, so the first sample may lie just before the start.
  TimeRange all = catalog.range;
  if (!all.empty()) all.from = FloorTime(all.from, 1ms);
  Findings results{.range = all.Intersect(selection.query.range)};
  for (const Finder& finder : kFinders) {
    for (const ProfileType& type : catalog.types) {
      const bool asked = type.name == chosen.name;
      if (!asked && (type.is_measure() || !selection.query.type.empty())) continue;
      if (results.range.empty() || !finder.suits(type, asked)) continue;
      Search search{source, catalog, type, selection, results};
      search.selection.query.type = type.name;
      search.selection.query.range = results.range;
      RETURN_IF_ERROR(finder.find(search));
      results.searched.push_back(fmt::format("{} in {}", finder.sought, type.name));
    }
  }
  std::ranges::stable_sort(results.findings, {}, [](const Finding& finding) {
    return std::tuple(finding.kind, std::string_view(finding.unit), -finding.size.value);
  });
  if (results.findings.empty()) {
    ASSIGN_OR_RETURN(const Profile totals, ReadTotals(source, selection));
    if (totals.rows.empty()) results.notes.push_back(ExplainEmpty(source, selection));
  }
  return results;
}

void WriteJson(JsonWriter& json, const Findings& findings) {
  WriteRangeFields(json.BeginObject(), findings.range);
  json.Key("searched").WriteArray(findings.searched).Key("notes").WriteArray(findings.notes);
  json.Key("findings").BeginArray();
  for (const Finding& finding : findings.findings) WriteFinding(json, finding);
  json.EndArray().EndObject();
}

}  // namespace pilotlight
