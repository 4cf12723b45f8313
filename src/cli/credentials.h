#pragma once

#include <string>

#include "cli/command.h"
#include "net/client.h"

namespace pilotlight {

// The token in the file at `path`; with no path, none.
Result<std::string> ReadTokenFile(const std::string& path);
// As ReadTokenFile, but with no path it is PILOTLIGHT_TOKEN.
Result<std::string> FindToken(const std::string& path);

// How a command proves itself to a server, and the server to it.
struct ClientFlags {
  std::string token_file;
  std::string ca_file;

  void Declare(Flags& flags);
  // What the flags leave open comes from PILOTLIGHT_TOKEN and PILOTLIGHT_CA_FILE.
  Result<net::ClientOptions> Resolve() const;
};

}  // namespace pilotlight
