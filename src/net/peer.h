#pragma once

#include "net/message.h"

namespace pilotlight::net {

// Who is at the other end of a connected TCP socket. The owner is left unknown when the peer has
// closed its socket, or the kernel will not say.
Peer IdentifyPeer(int socket);

}  // namespace pilotlight::net
