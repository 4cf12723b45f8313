#pragma once

#include <random>
#include <string>
#include <vector>

#include "capture/sampling/bpf/waits/wait_subjects.h"

namespace pilotlight {

// Looks at a process's sockets from outside. It finds none unless the capture follows waits.
class SocketReader {
 public:
  // `object` is null without BPF.
  explicit SocketReader(BpfObject* object);

  // The label `peer` for a descriptor. Empty if it is no connected socket.
  std::string PeerOf(int pid, int descriptor);

  // A sample, of bounded cost, of the TCP connections that the process opened and watches with
  // epoll, and on which a reply may be due.
  std::vector<SocketRecord> AwaitingReplies(int pid);
  std::string PeerOf(const SocketRecord& record) { return subjects_->PeerOf(record.subject); }

 private:
  std::vector<SocketRecord> Read(int pid, int descriptor);

  BpfObject* object_;
  SocketQuery* query_ = nullptr;
  std::optional<WaitSubjects> subjects_;
  BpfLink iterator_;  // Over the one task in `query_`.
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace pilotlight
