#include "daemon/allocator.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>

#include "store/background.h"

namespace pilotlight {

// glibc gives threads up to eight arenas a core, and each stays as large as the largest request
// that it has served. Trimming frees the holes in all of them, but the end only of the first. The
// threshold sees to the other ends.
std::jthread LimitAllocatorSlack() {
  constexpr long kMaxArenas = 16;
  mallopt(M_ARENA_MAX, static_cast<int>(std::min(2 * sysconf(_SC_NPROCESSORS_ONLN), kMaxArenas)));
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
  return store::Repeat(10s, [](const std::stop_token&) {
    malloc_trim(0);
    return Result<>();
  });
}

}  // namespace pilotlight
