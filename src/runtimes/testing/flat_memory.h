#pragma once

#include <string>

#include "runtimes/process_memory.h"

namespace pilotlight {

// Some bytes, from address `start` on.
class FlatMemory final : public ProcessMemory {
 public:
  explicit FlatMemory(std::string_view bytes, std::uint64_t start = 0)
      : bytes_(bytes), start_(start) {}

  std::size_t ReadSome(std::uint64_t address, std::span<char> to) const override {
    return address - start_ < bytes_.size() ? bytes_.copy(to.data(), to.size(), address - start_)
                                            : 0;
  }

 private:
  std::string bytes_;
  std::uint64_t start_;
};

}  // namespace pilotlight
