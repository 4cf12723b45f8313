#include "net/socket.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/text.h"

namespace pilotlight::net {
namespace {

constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Result<Addresses> Resolve(const Endpoint& endpoint) {
  const addrinfo hints{.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int status = getaddrinfo(endpoint.host.empty() ? nullptr : endpoint.host.c_str(),
                                 std::to_string(endpoint.port).c_str(), &hints, &first);
  if (status != 0) {
    return Fail(ErrorCode::kUnavailable, "cannot resolve '{}': {}", endpoint.host,
                gai_strerror(status));
  }
  return Addresses(first, freeaddrinfo);
}

void Enable(const UniqueFd& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.get(), level, option, &on, sizeof on);
}

Endpoint EndpointOf(int socket, int (*get_address)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (get_address(socket, address, &size) != 0 ||
      getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return {};
  }
  return {host.data(), ParseNumber<std::uint16_t>(port.data()).value_or(0)};
}

}  // namespace

Result<UniqueFd> Listen(const Endpoint& endpoint) {
  ASSIGN_OR_RETURN(const Addresses addresses, Resolve(endpoint));
  int problem = 0;
  for (const addrinfo* address = addresses.get(); address != nullptr; address = address->ai_next) {
    UniqueFd fd(socket(address->ai_family, SOCK_STREAM | kSocketFlags, 0));
    if (fd) Enable(fd, SOL_SOCKET, SO_REUSEADDR);  // So a restart need not wait out TIME_WAIT.
    if (fd && bind(fd.get(), address->ai_addr, address->ai_addrlen) == 0 &&
        listen(fd.get(), SOMAXCONN) == 0) {
      return fd;
    }
    problem = errno;
    // Taking the name's other address would split its clients between two servers.
    if (problem == EADDRINUSE) break;
  }
  return FailErrno(problem, "cannot listen on {}", endpoint.ToString());
}

UniqueFd Accept(int listener) {
  UniqueFd fd(accept4(listener, nullptr, nullptr, kSocketFlags));
  if (fd) Enable(fd, IPPROTO_TCP, TCP_NODELAY);
  return fd;
}

Endpoint LocalEndpoint(int socket) { return EndpointOf(socket, getsockname); }
Endpoint RemoteEndpoint(int socket) { return EndpointOf(socket, getpeername); }

Result<> WaitUntilReady(int socket, short events, Deadline deadline) {
  for (Deadline now = Clock::now(); now < deadline; now = Clock::now()) {
    const auto wait = std::min<Clock::duration>(deadline - now, std::chrono::hours(1));
    pollfd watched{.fd = socket, .events = events};
    const int ready = poll(&watched, 1, std::chrono::ceil<std::chrono::milliseconds>(wait).count());
    if (ready > 0) return {};
    if (ready < 0 && errno != EINTR) return FailErrno(errno, "cannot wait for the connection");
  }
  return Fail(Error{ErrorCode::kUnavailable, "the connection timed out", ETIMEDOUT});
}

}  // namespace pilotlight::net
