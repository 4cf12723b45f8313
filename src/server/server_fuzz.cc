#include "base/testing/fuzz.h"
#include "server/pyroscope/parameters.h"
#include "server/pyroscope/type_id.h"

namespace pilotlight::fuzz {
namespace {

void ReadParameters(std::string_view text) {
  std::ignore = pyroscope::AppName::Parse(text);
  std::ignore = pyroscope::ParseTime(text, TimeFromNanos(1'800'000'000'000'000'000));
  if (const auto id = pyroscope::TypeId::Parse(text)) std::ignore = id->StoredName();
}

}  // namespace

std::vector<Target> FuzzTargets() {
  return {
      {"parameters", ReadParameters, {"app.cpu{a=b,c=d}", "now-1h30m", "20260301", "a:b:c:d:e"}},
  };
}

}  // namespace pilotlight::fuzz
