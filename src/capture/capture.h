#pragma once

#include <memory>
#include <optional>
#include <span>

#include "base/result.h"
#include "base/time.h"
#include "capture/options.h"
#include "profile/sink.h"

namespace pilotlight {

// Samples a target and writes batches to a sink. Use it from one thread; it starts others, which
// inherit that thread's signal mask.
class Capture {
 public:
  // Refuses a bad target, unknown types and missing rights, as Start would, but starts nothing.
  static Result<> Check(const CaptureOptions& options);

  // Sampling has begun when this returns. An error says what is missing and how to get it.
  // `sink` must outlive the capture.
  static Result<std::unique_ptr<Capture>> Start(const CaptureOptions& options, Sink& sink);
  virtual ~Capture() = default;

  // Works until one of `descriptors` is readable, and returns it; or until `limit` has passed, and
  // returns nothing. It fails if the sink does.
  virtual Result<std::optional<int>> Run(std::span<const int> descriptors,
                                         std::optional<Duration> limit) = 0;

  // Stops sampling, and writes all that was sampled, with its names.
  virtual Result<> Finish() = 0;
};

}  // namespace pilotlight
