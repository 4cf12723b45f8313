#include "runtimes/go/peers.h"

#include <arpa/inet.h>
#include <sys/un.h>

#include <array>

#include "base/text.h"

namespace pilotlight::go {
namespace {

// net.TCPAddr and net.UDPAddr begin so. net.UnixAddr begins with its name, in the same two words.
struct RemoteAddress {
  std::uint64_t bytes;
  std::uint64_t size;
  std::uint64_t capacity;
  std::uint64_t port;
};

std::string FormatIpAndPort(std::string_view ip, std::uint64_t port) {
  constexpr std::string_view kMappedPrefix("\0\0\0\0\0\0\0\0\0\0\xff\xff", 12);
  if (ip.starts_with(kMappedPrefix)) ip.remove_prefix(kMappedPrefix.size());
  if ((ip.size() != sizeof(in_addr) && ip.size() != sizeof(in6_addr)) || port > UINT16_MAX)
    return {};
  const bool is_v4 = ip.size() == sizeof(in_addr);
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(is_v4 ? AF_INET : AF_INET6, ip.data(), text.data(), text.size());
  return is_v4 ? fmt::format("{}:{}", text.data(), port)
               : fmt::format("[{}]:{}", text.data(), port);
}

}  // namespace

std::optional<std::string> PeerOfSocket(std::uint64_t socket, const Program& program,
                                        const ProcessMemory& memory) {
  if (!program.socket) return std::nullopt;
  const Program::SocketFields& fields = *program.socket;
  const std::string bytes = memory.Bytes(socket, fields.size).value_or("");
  const std::uint64_t family = FieldAt(bytes, fields.family);
  const std::uint64_t type = FieldAt(bytes, fields.type);
  if ((family != AF_UNIX && family != AF_INET && family != AF_INET6) ||
      (type != SOCK_STREAM && type != SOCK_DGRAM && type != SOCK_SEQPACKET)) {
    return std::nullopt;
  }
  if (FieldAt<std::uint8_t>(bytes, fields.is_dialed) == 0)
    return type == SOCK_DGRAM ? "" : "client";
  const auto remote = memory.Read<RemoteAddress>(FieldAt(bytes, fields.remote + 8));
  if (!remote || remote->size > sizeof sockaddr_un::sun_path) return "";
  std::string address = memory.Bytes(remote->bytes, remote->size).value_or("");
  if (family != AF_UNIX) return FormatIpAndPort(address, remote->port);
  if (!IsValidUtf8(address)) address.clear();
  return address;
}

std::string PeerOfConnection(std::uint64_t connection, const Program& program,
                             const ProcessMemory& memory) {
  constexpr int kMaxWrappers = 4;
  // net's own types begin with their netFD, and wrappers with the net.Conn that they wrap.
  std::uint64_t object = memory.Read<std::uint64_t>(connection + 8).value_or(0);
  for (int depth = 0; depth <= kMaxWrappers; ++depth) {
    const auto words = memory.Read<std::array<std::uint64_t, 2>>(object);
    if (!words) break;
    if (auto peer = PeerOfSocket((*words)[0], program, memory)) return *std::move(peer);
    object = (*words)[1];
  }
  return {};
}

int DescriptorOfSocket(std::uint64_t socket, const ProcessMemory& memory) {
  constexpr std::uint64_t kAfterItsMutex = 16;  // poll.FD.Sysfd
  return memory.Read<int>(socket + kAfterItsMutex).value_or(-1);
}

}  // namespace pilotlight::go
