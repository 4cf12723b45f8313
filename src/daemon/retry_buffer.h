#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>

#include "profile/sink_socket.h"

namespace pilotlight {

// Carries a capture's messages (profile/sink_socket.h) over a short failure of their sink, such as
// a restart of ClickHouse, by keeping them in memory. Use from one thread.
class RetryBuffer final : public EncodingSink {
 public:
  explicit RetryBuffer(Sink& sink, std::size_t max_bytes = std::size_t{32} << 20)
      : sink_(sink), max_bytes_(max_bytes) {}
  // Tries once more, and warns of what is left.
  ~RetryBuffer() override;

  // An error means that the message is not kept, so the caller counts its samples as lost.
  Result<> Send(std::string_view message) override;

 private:
  void Flush();

  Sink& sink_;
  std::size_t max_bytes_;
  std::size_t bytes_ = 0;
  std::deque<std::string> waiting_;
};

}  // namespace pilotlight
