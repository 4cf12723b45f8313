#include "runtimes/jit/rate_limited_file.h"

#include <unistd.h>

#include <algorithm>

namespace pilotlight {

std::string RateLimitedFile::Read(std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  const ssize_t count = TEMP_FAILURE_RETRY(pread(fd_.get(), bytes.data(), size, offset));
  bytes.resize(std::max<ssize_t>(count, 0));
  tokens_ -= bytes.size();
  return bytes;
}

void RateLimitedFile::Refill(Duration passed) {
  constexpr Duration kTimePerByte = 500ns;  // 2 MB a second.
  tokens_ = std::min(kMaxBurstBytes, tokens_ + passed / kTimePerByte);
}

}  // namespace pilotlight
