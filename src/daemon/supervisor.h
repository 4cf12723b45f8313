#pragma once

#include <memory>
#include <optional>

#include "capture/options.h"
#include "profile/sink_socket.h"

namespace pilotlight {

// Where an always-on capture's batches go: the store and server of `up`, or the sender of `agent`.
// It runs in a child process without privileges, so that nothing which faces the network runs as
// the capture does. These are the child's steps, in order.
class SinkService {
 public:
  virtual ~SinkService() = default;

  // Takes what needs privileges, such as a port. It starts no thread.
  virtual Result<> Prepare() = 0;
  // The sink is valid until Stop.
  virtual Result<Sink*> Open() = 0;
  // What captured samples pass through, if anything, before they wait for a sink that is away.
  virtual std::unique_ptr<EncodingSink> MakeFilter(Sink& /*next*/) { return nullptr; }
  // Sampling has begun.
  virtual void Start() {}
  virtual void Stop() = 0;
};

// Captures into `service` until a stop signal comes, and then lets both finish. If either process
// dies, so does the other, so that systemd starts both again. A target that exits ends nothing,
// since its history is still worth serving. Without `capture`, only the service runs.
// Call it before any thread starts.
Result<> Supervise(std::optional<CaptureOptions> capture, SinkService& service);

}  // namespace pilotlight
