#include "analysis/growth.h"

#include <algorithm>
#include <map>

#include "analysis/routines.h"

namespace pilotlight {
namespace {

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

Growth ComputeGrowth(const Profile& profile, std::size_t limit) {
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

}  // namespace pilotlight
