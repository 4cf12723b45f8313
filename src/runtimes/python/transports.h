#pragma once

#include <optional>

#include "runtimes/python/live_frames.h"

namespace pilotlight::python {

// The descriptor of the socket that a coroutine's frame works with: that of a transport which
// `self` has, in asyncio's own loop or in uvloop.
std::optional<int> TransportOf(Objects& objects, const LiveFrame& frame);

// Likewise for a socket that is one of its first arguments.
std::optional<int> SocketArgumentOf(Objects& objects, const LiveFrame& frame);

}  // namespace pilotlight::python
