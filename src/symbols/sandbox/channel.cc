#include "symbols/sandbox/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace pilotlight::symbols {
namespace {

constexpr std::size_t kLongestBody = 8192;

// A message header with room for exactly one descriptor.
struct Envelope {
  Envelope(Message::Type& type, char* body, std::size_t size)
      : parts{{{&type, sizeof type}, {body, size}}} {}

  std::array<iovec, 2> parts;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = parts.data(),
                .msg_iovlen = parts.size(),
                .msg_control = control.data(),
                .msg_controllen = CMSG_LEN(sizeof(int))};
};

}  // namespace

Result<> Channel::Send(Message::Type type, std::string_view body, int fd) const {
  Envelope envelope(type, const_cast<char*>(body.data()), std::min(body.size(), kLongestBody));
  if (fd >= 0) {
    cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
    rights->cmsg_len = CMSG_LEN(sizeof fd);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  } else {
    envelope.header.msg_controllen = 0;
  }
  if (sendmsg(socket_.get(), &envelope.header, MSG_NOSIGNAL | MSG_DONTWAIT) < 0) {
    return FailErrno(errno == ECONNRESET ? EPIPE : errno, "cannot reach the symbol worker");
  }
  return {};
}

Result<Message> Channel::Receive(std::optional<Duration> timeout) const {
  if (timeout) {
    pollfd readable{.fd = socket_.get(), .events = POLLIN};
    const int milliseconds = std::max<std::int64_t>(*timeout / 1ms, 0);
    if (TEMP_FAILURE_RETRY(poll(&readable, 1, milliseconds)) == 0) {
      return FailErrno(ETIMEDOUT, "the symbol worker does not answer");
    }
  }
  Message message{.body = std::string(kLongestBody, '\0')};
  Envelope envelope(message.type, message.body.data(), message.body.size());
  const ssize_t size =
      TEMP_FAILURE_RETRY(recvmsg(socket_.get(), &envelope.header, MSG_CMSG_CLOEXEC));
  if (size <= 0) return FailErrno(EPIPE, "the symbol worker has ended");
  message.body.resize(size - sizeof message.type);
  const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    message.fd.Reset(fd);
  }
  return message;
}

}  // namespace pilotlight::symbols
