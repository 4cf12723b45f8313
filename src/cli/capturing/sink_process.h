#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string_view>

#include "base/unique_fd.h"
#include "capture/capture.h"
#include "cli/capturing/target_run.h"
#include "profile/sink.h"

namespace pilotlight {

// Where an always-on capture's batches go: the store and server of `up`, or the sender of `agent`.
// It runs in a child process without privileges, so that nothing which faces the network runs as
// the capture does. The child dies when we do.
class SinkProcess final : public Sink {
 public:
  // The child's steps, in order.
  struct Role {
    std::function<Result<>()> prepare;  // Still with our privileges.
    std::function<Result<Sink*>()> open;
    std::function<void()> begin;  // Once sampling has begun. May be empty.
    std::function<void()> stop;
  };

  // Returns once the child has opened its sink. Call it before any thread starts, with the stop
  // signals held back: the child ends when we tell it to, after our last batch.
  static Result<std::unique_ptr<SinkProcess>> Fork(const Role& role);
  ~SinkProcess() override;

  Result<> Write(const Batch& batch) override;
  Result<> AddNames(const Names& names) override;

  // Runs `capture`, which may be null, until a stop signal comes or the child dies. Then it lets
  // both finish. The history stays worth keeping when the target exits, so that ends nothing.
  Result<> RunToEnd(TargetRun& run, Capture* capture);

  int pid() const { return pid_; }

 private:
  SinkProcess(int pid, UniqueFd socket) : pid_(pid), socket_(std::move(socket)) {}
  Result<> Call(std::string_view request);
  // Lets the child finish, and waits for it. An error if it had died.
  Result<> Stop();

  int pid_;
  std::mutex mutex_;
  UniqueFd socket_;
};

}  // namespace pilotlight
