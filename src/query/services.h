#pragma once

// Selecting one service.

#include <set>
#include <string>

#include "profile/service_id.h"
#include "query/querier.h"

namespace pilotlight {

Selector WithService(Selector selector, const ServiceId& service);

// The names of the selected services that run in some namespace.
Result<std::set<std::string>> ReadNamespacedNames(Querier& querier, Selection selection);

// For a selector that is shown: `namespace=""` says nothing, unless the name is in a namespace too.
void DropEmptyNamespace(Selector& selector);

}  // namespace pilotlight
