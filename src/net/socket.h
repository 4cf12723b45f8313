#pragma once

#include <chrono>

#include "base/result.h"
#include "base/unique_fd.h"
#include "net/url.h"

// TCP sockets. All are non-blocking and close-on-exec.
namespace pilotlight::net {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

// An empty host means every address.
Result<UniqueFd> Listen(const Endpoint& endpoint);
// The next connection, or none with errno set.
UniqueFd Accept(int listener);

Endpoint LocalEndpoint(int socket);
Endpoint RemoteEndpoint(int socket);

// Waits for one of poll's `events`. At the deadline it fails with ETIMEDOUT.
Result<> WaitUntilReady(int socket, short events, Deadline deadline);

}  // namespace pilotlight::net
