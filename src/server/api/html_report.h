#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "formats/write.h"
#include "profile/profile.h"

namespace pilotlight {

// One HTML file that holds the viewer and all of `profile`, and opens offline on the flame graph
// and the table. `title` says what was profiled, such as the source's file name.
Result<std::string> HtmlReport(const Profile& profile, std::string_view title);

// The report as a format for Export. It holds the web page, which src/formats cannot see.
extern const OutputFormat kHtmlFormat;

}  // namespace pilotlight
