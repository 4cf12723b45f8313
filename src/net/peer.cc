#include "net/peer.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <sys/socket.h>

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

std::optional<uid_t> OwnerOf(const SocketName& name) {
  const UniqueFd netlink(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{{.nlmsg_len = sizeof request,
             .nlmsg_type = SOCK_DIAG_BY_FAMILY,
             .nlmsg_flags = NLM_F_REQUEST},
            {.sdiag_family = name.family,
             .sdiag_protocol = IPPROTO_TCP,
             .idiag_states = ~0U,
             .id = name.id}};
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } reply{};
  if (!netlink || send(netlink.get(), &request, sizeof request, 0) < 0 ||
      recv(netlink.get(), &reply, sizeof reply, MSG_DONTWAIT) != sizeof reply ||
      reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
    return std::nullopt;
  }
  // For a connection that is gone the kernel offers a listener on the same port, and it reports a
  // closed socket, which has no inode, as root's.
  if (reply.body.id.idiag_dport != name.id.idiag_dport || reply.body.idiag_inode == 0) {
    return std::nullopt;
  }
  return reply.body.idiag_uid;
}

}  // namespace

Peer IdentifyPeer(int socket) {
  const Endpoint remote = RemoteEndpoint(socket);
  if (!remote.IsLoopback()) return {};
  return {.local = true, .owner = OwnerOf(NameOf(remote, LocalEndpoint(socket)))};
}

}  // namespace pilotlight::net
