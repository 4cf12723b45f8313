#include "store/sqlite/writer_socket.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>

#include "base/file.h"
#include "profile/sink_socket.h"
#include "store/sqlite/format/files.h"

namespace pilotlight::store {
namespace {

constexpr std::string_view kName = "writer.sock";

// Calls bind or connect. The directory is named by a descriptor, as its path may be too long.
template <class Call>
Result<UniqueFd> OpenSocket(const std::string& directory, Call call) {
  ASSIGN_OR_RETURN(const UniqueFd place, OpenFile(directory, O_PATH | O_DIRECTORY));
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to(address.sun_path, "/proc/self/fd/{}/{}", place.get(), kName);
  UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // A socket's file gets this mode when it is bound.
  if (!fd || fchmod(fd.get(), 0600) != 0 ||
      call(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return FailErrno(errno, "cannot open {}/{}", directory, kName);
  }
  return fd;
}

void Serve(int fd, Sink& sink) {
  const timeval timeout{.tv_sec = 5};
  setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  ServeRequests(fd, [&sink](std::string_view message) { return Deliver(message, sink); });
}

}  // namespace

Result<> WriterSocket::Listen(const std::string& directory, Sink& sink) {
  path_ = fmt::format("{}/{}", directory, kName);
  unlink(path_.c_str());
  ASSIGN_OR_RETURN(listener_, OpenSocket(directory, bind));
  GiveToDirectoryOwner(path_);
  if (listen(listener_.get(), SOMAXCONN) != 0)
    return FailErrno(errno, "cannot listen on {}", path_);
  thread_ = std::jthread([this, &sink](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const UniqueFd client(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
      if (client) {
        Serve(client.get(), sink);
      } else if (!stop.stop_requested()) {
        std::this_thread::sleep_for(100ms);  // Out of descriptors, most likely.
      }
    }
  });
  return {};
}

WriterSocket::~WriterSocket() {
  if (!listener_) return;
  unlink(path_.c_str());
  thread_.request_stop();
  shutdown(listener_.get(), SHUT_RDWR);
}

std::optional<Result<>> SendToWriter(const std::string& directory, std::string_view message) {
  const Result<UniqueFd> fd = OpenSocket(directory, connect);
  if (!fd || !SendRequest(fd->get(), message)) return std::nullopt;
  shutdown(fd->get(), SHUT_WR);
  return ReceiveOutcome(fd->get());
}

}  // namespace pilotlight::store
