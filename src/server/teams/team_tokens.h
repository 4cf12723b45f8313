#pragma once

#include <string>
#include <vector>

#include "profile/selector.h"

namespace pilotlight {

// As in Pyroscope, the tenant of what came without one. Its samples have no label.
inline constexpr std::string_view kDefaultTenant = "anonymous";

// A token that is limited to the samples which its selector selects.
struct TeamToken {
  std::string token;
  bool reads = false;
  bool writes = false;
  Selector scope;
};

// A line has the token, `read`, `write` or `read,write`, and the selector. No error quotes a token.
Result<std::vector<TeamToken>> ParseTeamTokens(std::string_view text);

}  // namespace pilotlight
