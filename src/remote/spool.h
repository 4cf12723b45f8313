#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "profile/sink.h"
#include "remote/remote_sink.h"

namespace pilotlight {

struct SpoolOptions {
  std::string directory;
  std::uint64_t max_bytes = std::uint64_t{256} << 20;
  // The wait after a failure doubles from the first to the last, and is then randomised.
  Duration min_backoff = 500ms;
  Duration max_backoff = 10s;
  // How long the destructor keeps sending. What is left waits on disk for the next run.
  Duration drain_timeout = 3s;
};

// A Sink that puts everything on disk, from where a thread sends it to `server` until it is taken.
// Writing never waits for the server, unless the disk fails. A batch is dropped only past the cap,
// or if the server keeps rejecting it while it takes others, and is then reported as lost samples.
Result<std::unique_ptr<Sink>> OpenSpool(std::unique_ptr<RemoteSink> server, SpoolOptions options);

}  // namespace pilotlight
