// Says in which services waits could not be searched, since none were collected there.

#include <set>

#include "profile/labels.h"
#include "reports/findings/search.h"

namespace pilotlight {

Result<> NoteMissingWaits(const Search& search) {
  const std::vector<std::string> names{std::string(labels::kService), std::string(labels::kSource),
                                       std::string(labels::kHost)};
  ASSIGN_OR_RETURN(const Profile totals,
                   search.querier.Totals(search.selection.Unfiltered(), {.labels = names}));
  std::map<LabelValues, Group> waiting;
  if (search.querier.HasType("offcpu")) {
    ASSIGN_OR_RETURN(const Profile waits,
                     search.querier.Totals(search.selection.OfType("offcpu"), {.labels = names}));
    waiting = GroupRows(waits, names);
  }
  const auto has_waits = [&](const std::string& service) {
    const auto first = waiting.lower_bound({service});
    return first != waiting.end() && first->first[0] == service;
  };
  std::set<std::string> capturing_hosts;
  for (const auto& [values, group] : waiting) {
    if (values[1] == "capture") capturing_hosts.insert(values[2]);
  }
  for (const auto& [values, group] : GroupRows(totals, names)) {
    const bool is_captured = values[1] == "capture";
    if (has_waits(values[0]) || (is_captured && capturing_hosts.contains(values[2]))) continue;
    search.Skip(values[0], "stalls, deadlocks and slow waits",
                is_captured
                    ? "waits were not collected; capture as root with -t all"
                    : "its profiles hold no waits; run 'pilotlight up' or 'agent' beside it");
  }
  return {};
}

}  // namespace pilotlight
