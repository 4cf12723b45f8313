#pragma once

#include <functional>
#include <string_view>

#include "formats/read.h"
#include "net/message.h"
#include "profile/sink.h"
#include "server/gate.h"

namespace pilotlight {

// The one way from a request into the store. Many ordinary pushes are read at once, under tight
// limits; one that passes those is read again, alone, under the full ones. So memory stays bounded
// however many clients send the worst they can.
class Intake {
 public:
  // Makes one batch of a decompressed body. It may be called twice.
  using Reader = std::function<Result<Batch>(std::string_view body, const ReadLimits& limits)>;

  // Without a sink it refuses everything.
  explicit Intake(Sink* sink);

  // Returns once the batch is durable. One without an id takes it from the Idempotency-Key header.
  Result<> Take(const net::Request& request, const Reader& read);
  // For a body that EncodeNames made.
  Result<> TakeNames(const net::Request& request);

 private:
  using Step = std::function<Result<>(std::string_view body, const ReadLimits& limits)>;

  Result<> Admit(const net::Request& request, const Step& step);

  Sink* sink_;
  Gate ordinary_;
  Gate large_{1};
};

}  // namespace pilotlight
