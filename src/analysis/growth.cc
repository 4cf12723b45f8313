#include "analysis/growth.h"

#include <algorithm>
#include <map>

#include "analysis/json_fields.h"
#include "analysis/routines.h"
#include "analysis/tally.h"
#include "analysis/units.h"

namespace pilotlight {
namespace {

constexpr std::size_t kSteps = 40;

// Stacks that differ only in their addresses are one site.
std::vector<Growth::Site> SitesOf(const Profile& profile, const std::vector<Time>& times) {
  StackReader reader(profile.dictionary);
  CallerFinder finder(profile.dictionary);
  std::map<std::vector<std::string>, Growth::Site> by_names;
  std::vector<Growth::Site*> site_of(profile.dictionary.stack_count());
  for (const Profile::Row& row : profile.rows) {
    Growth::Site*& site = site_of[Index(row.stack)];
    if (site == nullptr) {
      site = &by_names[reader.ReadNames(row.stack)];
      site->function = finder.Strip(reader.Read(row.stack)).back().name;
      site->values.resize(times.size());
    }
    const auto step = std::ranges::lower_bound(times, row.block) - times.begin();
    site->values[step] += InUnit(row.value.sum, profile.type);
  }

  std::vector<Growth::Site> sites;
  for (auto& [names, site] : by_names) {
    site.stack = names;
    sites.push_back(std::move(site));
  }
  return sites;
}

double Gain(const Growth::Site& site) { return site.values.back() - site.values.front(); }

}  // namespace

Result<Growth> QueryGrowth(Source& source, const Selection& selection, std::size_t limit) {
  ASSIGN_OR_RETURN(const Profile totals, source.Totals(selection.query, {}));
  if (totals.type.aggregation != Aggregation::kGauge) {
    return Fail(ErrorCode::kUsage, "{} is not a snapshot, so it cannot grow; choose heap",
                totals.type.name);
  }
  const Split split{.step = RoundStep(totals.range.length(), kSteps)};
  ASSIGN_OR_RETURN(const Profile profile, ReadFunctions(source, selection, split));

  Growth growth{.type = profile.type, .notes = profile.notes};
  for (const Profile::Row& row : profile.rows) growth.times.push_back(row.block);
  std::ranges::sort(growth.times);
  growth.times.erase(std::ranges::unique(growth.times).begin(), growth.times.end());
  growth.sites = SitesOf(profile, growth.times);
  std::erase_if(growth.sites, [](const Growth::Site& site) { return Gain(site) <= 0; });
  std::ranges::stable_sort(growth.sites, std::greater(), Gain);
  if (limit != 0 && growth.sites.size() > limit) growth.sites.resize(limit);
  return growth;
}

void WriteJson(JsonWriter& json, const Growth& growth) {
  WriteTypeFields(json.BeginObject(), growth.type);
  json.Key("times").WriteArray(growth.times).Key("notes").WriteArray(growth.notes);
  json.Key("stacks").BeginArray();
  for (const Growth::Site& site : growth.sites) {
    json.BeginObject().Field("function", site.function).Key("stack").WriteArray(site.stack);
    json.Field("first", site.values.front()).Field("last", site.values.back());
    json.Key("values").WriteArray(site.values).EndObject();
  }
  json.EndArray().EndObject();
}

}  // namespace pilotlight
