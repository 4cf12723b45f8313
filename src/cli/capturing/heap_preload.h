#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "capture/options.h"
#include "cli/command.h"

namespace pilotlight {

// The libpilotlight-heap.so that came with this binary: beside it, or in ../lib. Empty if missing.
std::string FindHeapLibrary();

// Puts the allocation sampler into a command that is about to be recorded.
class HeapPreload {
 public:
  void Declare(Flags& flags);

  // The NAME=VALUE settings to add to the command's environment; none unless `options` has a type
  // that needs them. It warns if they cannot work, and the command then runs all the same.
  Result<std::vector<std::string>> Environment(const CaptureOptions& options,
                                               const std::vector<std::string>& command) const;

 private:
  std::optional<std::uint64_t> interval_;
};

// Whether `alloc` or `heap` is asked of a running process that does not have the library.
bool NeedsAllocatorProbes(const CaptureOptions& options);

}  // namespace pilotlight
