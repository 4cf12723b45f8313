#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "capture/unwinding/attributed_sample.h"

namespace pilotlight {

// Equal for stacks of one process that have the same user frames and labels.
std::uint64_t HashOfUserStack(const RawStack& stack);

// The name of the runtime's lock that a sample waits for. Empty if there is none.
std::string_view RuntimeLockOf(const RawSample& sample);

// One lock, in one process. A runtime parks each thread on a futex of its own, so its locks go by
// their names, as do the kernel's.
struct LockId {
  int pid = 0;
  std::uint64_t futex = 0;  // Zero if it has a name.
  std::string name;

  static LockId Of(const RawSample& wait);
  auto operator<=>(const LockId&) const = default;
};

}  // namespace pilotlight
