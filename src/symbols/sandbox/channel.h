#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/time.h"
#include "base/unique_fd.h"

namespace pilotlight::symbols {

// The conversation between a worker and its client. Large results travel as descriptors.
struct Message {
  enum class Type : std::uint8_t {
    kStart,     // To the worker, once: its Limits, and the binary.
    kBuild,     // To the worker: a ArtifactId.
    kNeedFile,  // From the worker: a FileRequest's kind, then its name.
    kFile,      // To the worker: that file, if it exists.
    kBuilt,     // From the worker: a memfd that holds the artifact.
    kFailed,    // From the worker: an ErrorCode, then the reason.
  };

  Type type{};
  std::string body;
  UniqueFd fd;
};

// One end of a SOCK_SEQPACKET pair.
class Channel {
 public:
  explicit Channel(UniqueFd socket) : socket_(std::move(socket)) {}

  // Never blocks: each side waits for an answer before it speaks again.
  Result<> Send(Message::Type type, std::string_view body, int fd = -1) const;
  // Both fail with EPIPE once the other end has closed.
  Result<Message> Receive(std::optional<Duration> timeout = std::nullopt) const;

 private:
  UniqueFd socket_;
};

}  // namespace pilotlight::symbols
