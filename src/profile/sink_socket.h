#pragma once

// A Sink in another process. Each call travels as one message of batch_codec.h.

#include <functional>
#include <optional>
#include <string_view>

#include "profile/sink.h"

namespace pilotlight {

// The near end, whatever carries the messages.
class EncodingSink : public Sink {
 public:
  // A batch without an id is given one, so that its message counts once however often it arrives.
  Result<> Write(const Batch& batch) final;
  Result<> AddNames(const Names& names) final;
  virtual Result<> Send(std::string_view message) = 0;
};

// The far end: makes the call that `message` stands for.
Result<> Deliver(std::string_view message, Sink& sink);

// Over a stream socket, each request is answered by its outcome, with the whole of any Error.

// False if the peer has gone.
bool SendRequest(int socket, std::string_view message);
bool SendOutcome(int socket, const Result<>& outcome);
// Nothing if the peer went away before it answered.
std::optional<Result<>> ReceiveOutcome(int socket);
// Answers requests until the peer goes away.
void ServeRequests(int socket, const std::function<Result<>(std::string_view message)>& handle);

}  // namespace pilotlight
