#include "analysis/growth.h"

#include <algorithm>
#include <map>

#include "analysis/routines.h"
#include "analysis/statistics/steady_growth.h"

namespace pilotlight {
namespace {

// The steps that a process was seen in, both included.
struct Steps {
  std::size_t first = SIZE_MAX;
  std::size_t last = 0;
};

// A step that a process only partly lived in reads low, which would pass for growth or hide it.
Steps WholeSteps(Steps seen, std::size_t count) {
  if (seen.first > 0 && seen.last - seen.first > 2) ++seen.first;
  if (seen.last + 1 < count && seen.last - seen.first > 1) --seen.last;
  return seen;
}

void AddProcess(std::span<const double> values, Steps steps, Growth::Site& site) {
  for (std::size_t step = 0; step < values.size(); ++step) site.values[step] += values[step];
  std::vector<Level> levels;
  levels.reserve(steps.last - steps.first + 1);
  for (std::size_t step = steps.first; step <= steps.last; ++step) {
    levels.push_back({static_cast<double>(step), values[step]});
  }
  site.gain += levels.back().amount - levels.front().amount;
  site.growing |= IsStillGrowing(levels, levels.back().amount / 100);
}

// Stacks that differ only in their addresses are one site.
std::vector<Growth::Site> SitesOf(const Profile& profile, const std::vector<Time>& times,
                                  const OwnCode& own) {
  StackReader reader(profile.dictionary);
  CallerFinder finder(profile.dictionary, own);
  std::map<std::pair<ServiceId, std::vector<std::string>>, std::size_t> numbers;
  std::vector<Growth::Site> sites;
  const auto number_of = [&](const Profile::Row& row) {
    const ServiceId service = ServiceId::Of(profile.dictionary, row.labels);
    const bool has_stack = !profile.dictionary[row.stack].frames.empty();
    const auto names = has_stack ? reader.ReadNames(row.stack) : std::vector<std::string>();
    const auto [entry, added] = numbers.try_emplace({service, names}, sites.size());
    if (added) {
      const std::string_view function =
          has_stack ? finder.Strip(reader.Read(row.stack)).back().name : "";
      sites.push_back({service, std::string(function), names, std::vector<double>(times.size())});
    }
    return entry->second;
  };

  std::map<std::pair<StackId, LabelSetId>, std::vector<double>*> values_of;
  std::map<std::pair<std::size_t, LabelSetId>, std::vector<double>> by_site_and_process;
  std::map<LabelSetId, Steps> lives;
  for (const Profile::Row& row : profile.rows) {
    std::vector<double>*& values = values_of[{row.stack, row.labels}];
    if (values == nullptr) values = &by_site_and_process[{number_of(row), row.labels}];
    values->resize(times.size());
    const std::size_t step = std::ranges::lower_bound(times, row.block) - times.begin();
    (*values)[step] += InUnit(row.value.sum, profile.type);
    Steps& life = lives[row.labels];
    life = {std::min(life.first, step), std::max(life.last, step)};
  }
  for (const auto& [key, values] : by_site_and_process) {
    AddProcess(values, WholeSteps(lives[key.second], times.size()), sites[key.first]);
  }
  return sites;
}

}  // namespace

Growth ComputeGrowth(const Profile& profile, std::size_t limit, const OwnCode& own) {
  Growth growth{.type = profile.type, .notes = profile.notes};
  for (const Profile::Row& row : profile.rows) growth.times.push_back(row.block);
  std::ranges::sort(growth.times);
  growth.times.erase(std::ranges::unique(growth.times).begin(), growth.times.end());
  growth.sites = SitesOf(profile, growth.times, own);
  std::erase_if(growth.sites, [](const Growth::Site& site) { return site.gain <= 0; });
  std::ranges::sort(growth.sites, {}, [](const Growth::Site& site) {
    return std::tuple<double, const ServiceId&, const std::vector<std::string>&>(
        -site.gain, site.service, site.stack);
  });
  if (limit != 0 && growth.sites.size() > limit) growth.sites.resize(limit);
  return growth;
}

}  // namespace pilotlight
