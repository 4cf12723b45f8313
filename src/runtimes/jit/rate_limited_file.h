#pragma once

#include <cstdint>
#include <string>

#include "base/time.h"
#include "base/unique_fd.h"

namespace pilotlight {

// A file that a profiled process writes, which may be huge or grow without end. Reads from it are
// limited by a token bucket.
class RateLimitedFile {
 public:
  static constexpr std::int64_t kMaxBurstBytes = 64 << 20;

  explicit RateLimitedFile(UniqueFd fd) : fd_(std::move(fd)) {}

  // Fewer bytes at its end, or after an error.
  std::string Read(std::uint64_t offset, std::size_t size);

  // If so, leave it alone until time has passed.
  bool is_used_up() const { return tokens_ <= 0; }
  void Refill(Duration passed);

  int descriptor() const { return fd_.get(); }

 private:
  UniqueFd fd_;
  std::int64_t tokens_ = kMaxBurstBytes;
};

}  // namespace pilotlight
