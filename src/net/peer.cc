#include "net/peer.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/text.h"
#include "net/socket.h"

namespace pilotlight::net {
namespace {

// The peer's socket, as the kernel's tables name it.
struct SocketName {
  std::uint8_t family = AF_INET;
  inet_diag_sockid id{.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
};

SocketName NameOf(const Endpoint& source, const Endpoint& destination) {
  const auto unmapped = [](const std::string& host) {
    return host.contains('.') ? host.substr(host.rfind(':') + 1) : host;
  };
  SocketName name;
  name.family = source.host.contains('.') ? AF_INET : AF_INET6;
  name.id.idiag_sport = htons(source.port);
  name.id.idiag_dport = htons(destination.port);
  inet_pton(name.family, unmapped(source.host).c_str(), name.id.idiag_src);
  inet_pton(name.family, unmapped(destination.host).c_str(), name.id.idiag_dst);
  return name;
}

std::optional<uid_t> OwnerFromNetlink(const SocketName& name) {
  const UniqueFd netlink(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } question{{.nlmsg_len = sizeof question,
              .nlmsg_type = SOCK_DIAG_BY_FAMILY,
              .nlmsg_flags = NLM_F_REQUEST},
             {.sdiag_family = name.family,
              .sdiag_protocol = IPPROTO_TCP,
              .idiag_states = ~0U,
              .id = name.id}};
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  if (!netlink || send(netlink.get(), &question, sizeof question, 0) < 0 ||
      recv(netlink.get(), &answer, sizeof answer, MSG_DONTWAIT) != sizeof answer ||
      answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
    return std::nullopt;
  }
  // For a connection that is gone the kernel offers a listener on the same port, and it reports a
  // closed socket, which has no inode, as root's.
  if (answer.body.id.idiag_dport != name.id.idiag_dport || answer.body.idiag_inode == 0) {
    return std::nullopt;
  }
  return answer.body.idiag_uid;
}

// "0100007F:0FC8". An IPv4 address is also listed among the IPv6 ones, in mapped form.
std::string ProcAddress(std::uint8_t family, const __be32* address, __be16 port, bool in_ipv6) {
  std::string text;
  if (in_ipv6 && family == AF_INET) text = fmt::format("{:024X}", htonl(0xffff));
  for (int word = 0; word < (family == AF_INET ? 1 : 4); ++word) {
    text += fmt::format("{:08X}", address[word]);
  }
  return fmt::format("{}:{:04X}", text, ntohs(port));
}

// Slower, for kernels and sandboxes without socket diagnostics.
std::optional<uid_t> OwnerFromProc(const SocketName& name, bool in_ipv6) {
  const auto table = ReadFile(in_ipv6 ? "/proc/self/net/tcp6" : "/proc/self/net/tcp");
  if (!table) return std::nullopt;
  const std::size_t at = table->find(fmt::format(
      " {} {} ", ProcAddress(name.family, name.id.idiag_src, name.id.idiag_sport, in_ipv6),
      ProcAddress(name.family, name.id.idiag_dst, name.id.idiag_dport, in_ipv6)));
  if (at == std::string::npos) return std::nullopt;
  std::string_view rest = std::string_view(*table).substr(at);
  const auto columns = SplitText(TakeUntil(rest, '\n'), ' ');
  constexpr std::size_t kUid = 6;
  constexpr std::size_t kInode = 8;
  if (columns.size() <= kInode || columns[kInode] == "0") return std::nullopt;
  return ParseNumber<uid_t>(columns[kUid]);
}

}  // namespace

Peer IdentifyPeer(int socket) {
  const Endpoint remote = RemoteEndpoint(socket);
  if (!remote.IsLoopback()) return {};
  const Endpoint local = LocalEndpoint(socket);
  const SocketName name = NameOf(remote, local);
  std::optional<uid_t> owner = OwnerFromNetlink(name);
  // If diagnostics know our own end they work, and the peer is simply gone.
  if (!owner && !OwnerFromNetlink(NameOf(local, remote))) {
    owner = OwnerFromProc(name, /*in_ipv6=*/false);
    if (!owner) owner = OwnerFromProc(name, /*in_ipv6=*/true);
  }
  return {.local = true, .owner = owner};
}

}  // namespace pilotlight::net
