#pragma once

#include <cstdint>
#include <string>

#include "base/time.h"
#include "base/unique_fd.h"

namespace pilotlight {

// Another user's file, which may be huge or grow without end. It counts what is read from it.
class RationedFile {
 public:
  static constexpr std::int64_t kFullRation = 64 << 20;

  explicit RationedFile(UniqueFd fd) : fd_(std::move(fd)) {}

  // Fewer bytes at its end, or after an error.
  std::string Read(std::uint64_t offset, std::size_t size);

  // If so, leave it alone until time has passed.
  bool is_used_up() const { return ration_ <= 0; }
  void Refill(Duration passed);

  int descriptor() const { return fd_.get(); }

 private:
  UniqueFd fd_;
  std::int64_t ration_ = kFullRation;
};

}  // namespace pilotlight
