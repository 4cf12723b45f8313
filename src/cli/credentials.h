#pragma once

#include <memory>
#include <string>

#include "cli/command.h"
#include "remote/remote_sink.h"

namespace pilotlight {

// The token in the file at `path`; with no path, none.
Result<std::string> ReadTokenFile(const std::string& path);
// As ReadTokenFile, but with no path it is PILOTLIGHT_TOKEN.
Result<std::string> FindToken(const std::string& path);

// How this process proves itself to a server, and the server to it.

// --token-file and --ca-file, for a command that may be given a URL.
void DeclareClientFlags(Flags& flags);
// What those flags leave open comes from PILOTLIGHT_TOKEN and PILOTLIGHT_CA_FILE.
Result<net::ClientOptions> FindClientOptions();
Result<net::Client> ConnectToServer(const std::string& url);
Result<std::unique_ptr<RemoteSink>> OpenServer(const std::string& url);

}  // namespace pilotlight
