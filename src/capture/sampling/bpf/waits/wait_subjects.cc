#include "capture/sampling/bpf/waits/wait_subjects.h"

#include <arpa/inet.h>
#include <bpf/bpf.h>

#include <bit>
#include <cstring>

#include "base/text.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxNames = 4096;

// An abstract address starts with a zero byte, which ss also shows as "@".
std::string PathOf(const Peer& peer) {
  const bool is_abstract = peer.address[0] == '\0';
  std::string_view path(peer.address, sizeof peer.address);
  if (is_abstract) path.remove_prefix(1);
  return (is_abstract ? "@" : "") + Printable(TakeUntil(path, '\0'));
}

std::string NameOf(const Peer& peer) {
  if (peer.family == AF_UNIX) return PathOf(peer);
  in6_addr six{};
  std::memcpy(&six, peer.address, sizeof six);
  std::array<char, INET6_ADDRSTRLEN> text{};
  // Java opens IPv6 sockets to IPv4 addresses too.
  if (peer.family == AF_INET || IN6_IS_ADDR_V4MAPPED(&six)) {
    inet_ntop(AF_INET, peer.address + (peer.family == AF_INET ? 0 : 12), text.data(), text.size());
    return fmt::format("{}:{}", text.data(), ntohs(peer.port));
  }
  inet_ntop(AF_INET6, &six, text.data(), text.size());
  return fmt::format("[{}]:{}", text.data(), ntohs(peer.port));
}

// The latest time that has these low bits.
Instant ThreadStart(std::uint64_t low_bits) {
  const std::uint64_t now = Monotonic::now().time_since_epoch().count() >> kThreadStartShift;
  return InstantFromNanos((now - (now - low_bits) % (1U << kThreadStartBits)) << kThreadStartShift);
}

}  // namespace

WaitSubjects::WaitSubjects(BpfObject& object) : peers_(object.MapFd("peers")) {
  if (const auto clocks = object.Share<Clocks>("clocks")) clocks_ = clocks->data();
  SetClocks();
}

// Again and again, since the calendar's clock can be stepped.
void WaitSubjects::SetClocks() {
  if (clocks_ == nullptr) return;
  const Duration calendar = std::chrono::system_clock::now().time_since_epoch();
  clocks_->calendar_offset = (calendar - Monotonic::now().time_since_epoch()).count();
}

void WaitSubjects::Describe(std::uint64_t subject, WaitInfo& info) {
  if (subject == 0) return;
  const auto decoded = std::bit_cast<WaitSubject>(subject);
  info.target = static_cast<WaitTarget>(decoded.target);
  if (info.target == kOnFutex || info.target == kOnTimeout) SetClocks();
  info.peer = PeerOf(decoded);
  info.thread_start = ThreadStart(decoded.thread_start);
}

std::string WaitSubjects::PeerOf(WaitSubject subject) {
  if (subject.target == kOnClient) return "client";
  if (subject.peer == 0) return {};
  if (const auto found = names_.find(subject.peer); found != names_.end()) return found->second;
  Peer peer{};
  if (bpf_map_lookup_elem(peers_, &subject.peer, &peer) != 0) return {};
  if (names_.size() >= kMaxNames) names_.clear();
  return names_[subject.peer] = NameOf(peer);
}

}  // namespace pilotlight
