#pragma once

#include <memory>
#include <mutex>
#include <string_view>

#include "base/unique_fd.h"
#include "cli/serving.h"
#include "profile/sink.h"

namespace pilotlight {

// The store and the server of `up`, in a child process without privileges, so that nothing which
// faces the network or parses uploads runs as the capture does. It dies when we do.
class StoreProcess final : public Sink {
 public:
  // Returns once the child has the port and the store. Call it before any thread starts, with the
  // stop signals held back: the child ends when we tell it to, after our last batch.
  static Result<std::unique_ptr<StoreProcess>> Fork(Serving& serving);
  ~StoreProcess() override;

  Result<> StartServing();
  Result<> Write(const Batch& batch) override;
  Result<> AddNames(const Names& names) override;

  // Lets the child finish, and waits for it. An error if it had died.
  Result<> Stop();

  int pid() const { return pid_; }

 private:
  StoreProcess(int pid, UniqueFd socket) : pid_(pid), socket_(std::move(socket)) {}
  Result<> Call(std::string_view request);

  int pid_;
  std::mutex mutex_;
  UniqueFd socket_;
};

}  // namespace pilotlight
