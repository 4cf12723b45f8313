#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "net/message.h"
#include "net/status.h"
#include "server/router.h"

namespace pilotlight {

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
  bool no_auth = false;  // Opens to everyone whatever no token guards.
  std::vector<uid_t> readers;

  bool loopback_only = true;  // Of the listening socket.
  // Names for this server besides the loopback ones, in lower case.
  std::vector<std::string> hosts;

  bool has_token() const { return !token.empty() || !read_token.empty() || !write_token.empty(); }
  std::optional<Refusal> Check(const net::Request& request, Access access) const;
};

}  // namespace pilotlight
