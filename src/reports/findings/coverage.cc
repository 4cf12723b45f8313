// Says in which services waits could not be searched, since none were collected there.

#include <set>

#include "profile/labels.h"
#include "reports/findings/search.h"

namespace pilotlight {

Result<> NoteMissingWaits(const Search& search) {
  enum Position { kService, kNamespace, kSource, kHost };
  const std::vector<std::string> names = ServiceLabels({labels::kSource, labels::kHost});
  ASSIGN_OR_RETURN(const Profile totals,
                   search.querier.Totals(search.selection.Unfiltered(), {.labels = names}));
  std::map<LabelValues, Group> waiting;
  if (search.querier.HasType("offcpu")) {
    ASSIGN_OR_RETURN(const Profile waits,
                     search.querier.Totals(search.selection.OfType("offcpu"), {.labels = names}));
    waiting = GroupRows(waits, names);
  }
  const auto has_waits = [&](const ServiceId& service) {
    const auto first = waiting.lower_bound(service.Values());
    return first != waiting.end() && ServiceId::Of(first->first) == service;
  };
  std::set<std::string> capturing_hosts;
  for (const auto& [values, group] : waiting) {
    if (values[kSource] == "capture") capturing_hosts.insert(values[kHost]);
  }
  for (const auto& [values, group] : GroupRows(totals, names)) {
    const bool is_captured = values[kSource] == "capture";
    if (has_waits(ServiceId::Of(values)) ||
        (is_captured && capturing_hosts.contains(values[kHost])))
      continue;
    search.Skip(ServiceId::Of(values), "stalls, deadlocks and slow waits",
                is_captured
                    ? "waits were not collected; capture as root with -t all"
                    : "its profiles hold no waits; run 'pilotlight up' or 'agent' beside it");
  }
  return {};
}

}  // namespace pilotlight
