#pragma once

#include <optional>
#include <string>

#include "runtimes/go/program.h"

namespace pilotlight::go {

// The label `peer` of the net.netFD at `socket`: empty if it has none, as when it takes datagrams
// from anyone. Nothing if no netFD is there.
std::optional<std::string> PeerOfSocket(std::uint64_t socket, const Program& program,
                                        const ProcessMemory& memory);

// Likewise of the variable of type net.Conn at `connection`, through wrappers such as TLS.
std::string PeerOfConnection(std::uint64_t connection, const Program& program,
                             const ProcessMemory& memory);

// Negative if it cannot be read.
int DescriptorOfSocket(std::uint64_t socket, const ProcessMemory& memory);

}  // namespace pilotlight::go
