#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include "net/client.h"
#include "reports/report.h"

namespace pilotlight {

// A file has no place for notes, so each comes in a header of this name.
inline constexpr std::string_view kNoteHeader = "pilotlight-note";

inline std::string RouteOf(const Report& report) {
  return fmt::format("/api/v1/{}", report.about().name);
}

// Has the server run the report, in one request, and gives `report` the result. Returns the JSON as
// the server wrote it.
Result<std::string> RunOnServer(const net::Client& server, const Parameters& parameters,
                                Report& report, std::stop_token cancel = {});

}  // namespace pilotlight
