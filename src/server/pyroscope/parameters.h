#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/time.h"

// The syntax of the query parameters of /ingest and /pyroscope/render.
namespace pilotlight::pyroscope {

// "app{key=value,key=value}"
struct AppName {
  std::string name;
  std::map<std::string, std::string> labels;

  static Result<AppName> Parse(std::string_view text);
};

// Unix time in a unit that its digits tell, YYYYMMDD, "now" or "now-1h30m".
Result<Time> ParseTime(std::string_view text, Time now);

}  // namespace pilotlight::pyroscope
