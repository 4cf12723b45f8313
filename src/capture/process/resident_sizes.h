#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>

#include "base/unique_fd.h"

namespace pilotlight {

// In bytes. Both are zero if the process has gone.
struct ResidentSize {
  std::uint64_t anonymous = 0;
  std::uint64_t file = 0;  // With shared memory.

  bool empty() const { return anonymous == 0 && file == 0; }
};

// Reads the resident memory of much the same processes round after round. Finding a file in /proc
// costs several times more than reading it, so some are kept open.
class ResidentSizes {
 public:
  ResidentSize Read(int pid);
  // Closes the files that were not read since the last call.
  void EndRound();

 private:
  boost::unordered_flat_map<int, UniqueFd> this_round_;
  boost::unordered_flat_map<int, UniqueFd> last_round_;
};

}  // namespace pilotlight
