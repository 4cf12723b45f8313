#include "capture/runtimes/jit/rationed_file.h"

#include <unistd.h>

#include <algorithm>

namespace pilotlight {

std::string RationedFile::Read(std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  const ssize_t count = TEMP_FAILURE_RETRY(pread(fd_.get(), bytes.data(), size, offset));
  bytes.resize(std::max<ssize_t>(count, 0));
  ration_ -= bytes.size();
  return bytes;
}

void RationedFile::Refill(Duration passed) {
  constexpr Duration kTimePerByte = 500ns;  // 2 MB a second.
  ration_ = std::min(kFullRation, ration_ + passed / kTimePerByte);
}

}  // namespace pilotlight
