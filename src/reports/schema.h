#pragma once

// What the registry of reports says of their routes, for the page and for the manual.

#include <string>

namespace pilotlight {

// web/src/api/reports.ts
std::string TypeScriptSchema();

// The end of docs/reference.md
std::string MarkdownSchema();

}  // namespace pilotlight
