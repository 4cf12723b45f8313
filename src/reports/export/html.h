#pragma once

#include "formats/write.h"
#include "query/querier.h"

namespace pilotlight {

// One file with the page's viewer and the selection's profile, which needs no server.
Result<Exported> WriteHtmlReport(Querier& querier, const Selection& selection, std::string title);

}  // namespace pilotlight
