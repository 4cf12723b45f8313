#pragma once

// A Unix socket in the store's directory, through which other processes of its owner write while
// the store is running. A connection carries one request of profile/sink_socket.h.

#include <optional>
#include <string>
#include <thread>

#include "base/unique_fd.h"
#include "profile/sink.h"

namespace pilotlight::store {

class WriterSocket {
 public:
  // Serves `sink`, which must outlive it. The caller holds the directory's lock.
  Result<> Listen(const std::string& directory, Sink& sink);
  ~WriterSocket();

 private:
  std::string path_;
  UniqueFd listener_;
  std::jthread thread_;
};

// The writer's answer, or nothing if none is running or it went away before it answered.
std::optional<Result<>> SendToWriter(const std::string& directory, std::string_view message);

}  // namespace pilotlight::store
