#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "daemon/frontend.h"

namespace pilotlight {

// Where a server listens, and whom it lets in.
struct ServerFlags {
  net::Endpoint listen{"127.0.0.1", 4040};
  std::string token_file;
  std::string read_token_file;
  std::string write_token_file;
  std::string team_tokens_file;
  bool multi_tenant = false;
  bool no_auth = false;
  std::vector<std::string> hosts;
  std::string certificate_file;
  std::string key_file;
  std::string source_root;

  void Declare(Flags& flags);
  void DeclareTeams(Flags& flags);

  // Reads the files that the flags name.
  Result<FrontendOptions> Load() const;
};

}  // namespace pilotlight
