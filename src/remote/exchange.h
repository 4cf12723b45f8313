#pragma once

#include <string_view>

#include "net/client.h"

namespace pilotlight {

// A client for the Pilotlight server at `url`. It connects to nothing yet.
Result<net::Client> ClientFor(std::string_view url, net::ClientOptions options);

// Gives the server's answer, decompressed, if it has status 200 and `media_type`, or is a file to
// be saved. Anything else is an error with a remedy.
Result<net::Response> Exchange(const net::Client& server, const net::Request& request,
                               std::string_view media_type);

}  // namespace pilotlight
