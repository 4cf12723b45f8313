#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "net/message.h"
#include "net/status.h"
#include "server/router.h"
#include "server/teams/team_tokens.h"

namespace pilotlight {

inline constexpr std::string_view kTenantHeader = "x-scope-orgid";

struct Refusal {
  net::Status status;
  std::string message;
};

// Who may do what. Reading and writing are decided apart: where a token grants one, a token is
// needed for it. Otherwise it is open to local clients only, and reading only to `readers`.
struct AccessPolicy {
  std::string token;  // Grants both.
  std::string read_token;
  std::string write_token;
  std::optional<std::vector<TeamToken>> teams;  // Even if there are none, a token is needed.
  bool multi_tenant = false;
  bool no_auth = false;  // Opens to everyone whatever no token guards.
  std::vector<uid_t> readers;

  bool loopback_only = true;  // Of the listening socket.
  // Names for this server besides the loopback ones, in lower case.
  std::vector<std::string> hosts;

  bool has_token() const {
    return !token.empty() || !read_token.empty() || !write_token.empty() || teams;
  }
  std::optional<Refusal> Check(const net::Request& request, Access access) const;
  // What a request that has passed Check is limited to. Nothing for all of the default tenant.
  std::optional<Selector> ScopeOf(const net::Request& request) const;
};

}  // namespace pilotlight
