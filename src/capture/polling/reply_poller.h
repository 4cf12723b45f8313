#pragma once

#include <cstdint>
#include <map>

#include "capture/sampling/bpf/waits/socket_reader.h"
#include "runtimes/poll.h"

namespace pilotlight {

// Reports the time for which one process's event loop awaits each peer. Its requests are no threads
// and no tasks that we can read, but their sockets show that a reply is due.
class ReplyPoller {
 public:
  // False if none has been due for a long time.
  bool PollReplies(int pid, SocketReader& sockets, Poll& poll);

 private:
  Instant expected_until_;
  std::map<std::uint32_t, std::uint32_t> due_;  // At the last poll: positions by descriptor.
};

}  // namespace pilotlight
