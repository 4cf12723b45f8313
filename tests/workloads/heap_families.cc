// Allocates 16 MiB in each way there is, and releases three quarters of it.

#include <malloc.h>
#include <sys/mman.h>

#include <array>
#include <new>

#include "heap_work.h"

namespace {

constexpr std::size_t kSize = 256 * kKiB;
constexpr std::align_val_t kAlignment{256};

template <class Allocate, class Release>
ALWAYS_INLINE void Exercise(Allocate allocate, Release release) {
  std::array<void*, 64> blocks;
  for (void*& block : blocks) block = used(allocate());
  for (std::size_t index = blocks.size() / 4; index < blocks.size(); ++index) {
    release(blocks[index]);
  }
  pause_after_burst();
}

void* PosixMemalign() {
  void* block = nullptr;
  return posix_memalign(&block, 64, kSize) == 0 ? block : nullptr;
}

void* Map(int protection) {
  return mmap(nullptr, kSize, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

}  // namespace

#define FAMILY(name, allocate, release)                               \
  extern "C" NOINLINE __attribute__((constructor)) void by_##name() { \
    Exercise([] { return allocate; }, [](void* block) { release; });  \
    KEEP_FRAME();                                                     \
  }

FAMILY(malloc, malloc(kSize), free(block))
FAMILY(calloc, calloc(kSize / 8, 8), free(block))
FAMILY(realloc, realloc(used(malloc(1)), kSize), free(realloc(block, 1)))
FAMILY(reallocarray, reallocarray(nullptr, kSize / 8, 8), free(block))
FAMILY(memalign, memalign(64, kSize), free(block))
FAMILY(aligned_alloc, aligned_alloc(64, kSize), free(block))
FAMILY(posix_memalign, PosixMemalign(), free(block))
FAMILY(valloc, valloc(kSize), free(block))
FAMILY(new, operator new(kSize), operator delete(block))
FAMILY(new_sized, operator new(kSize), operator delete(block, kSize))
FAMILY(new_array, operator new[](kSize), operator delete[](block))
FAMILY(new_nothrow, operator new(kSize, std::nothrow), operator delete(block, std::nothrow))
FAMILY(new_aligned, operator new(kSize, kAlignment), operator delete(block, kSize, kAlignment))
FAMILY(
    new_all, operator new[](kSize, kAlignment, std::nothrow), operator delete[](block, kAlignment))
FAMILY(mmap, Map(PROT_READ | PROT_WRITE), munmap(block, kSize))
FAMILY(reservation, Map(PROT_NONE), munmap(block, kSize))

int main() { hold_still("end"); }
