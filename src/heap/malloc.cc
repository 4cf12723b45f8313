// Stands in for the malloc family.

#include <malloc.h>

#include <cerrno>
#include <cstdlib>

#include "heap/forward.h"
#include "heap/next.h"

namespace pilotlight::heap {
namespace {

using std::size_t;
using NextMalloc = Next<"malloc", void*(size_t)>;
using NextCalloc = Next<"calloc", void*(size_t, size_t)>;
using NextRealloc = Next<"realloc", void*(void*, size_t)>;
using NextFree = Next<"free", void(void*)>;
using NextMemalign = Next<"memalign", void*(size_t, size_t)>;
using NextAlignedAlloc = Next<"aligned_alloc", void*(size_t, size_t)>;
using NextPosixMemalign = Next<"posix_memalign", int(void**, size_t, size_t)>;
using NextValloc = Next<"valloc", void*(size_t)>;
using NextPvalloc = Next<"pvalloc", void*(size_t)>;  // Not in musl, so not looked up early.

// jemalloc's own ways to release a block from malloc, which would otherwise look leaked.
using NextRallocx = Next<"rallocx", void*(void*, size_t, int)>;
using NextDallocx = Next<"dallocx", void(void*, int)>;
using NextSdallocx = Next<"sdallocx", void(void*, size_t, int)>;

enum class Jemalloc { kUnknown, kAbsent, kPresent };
constinit std::atomic<Jemalloc> jemalloc;

// Some programs call those functions whenever they are defined, and we define them.
bool HasJemalloc() {
  if (jemalloc == Jemalloc::kUnknown) {
    const bool found = FindOptional("sdallocx") != nullptr && NextSdallocx::Find() != nullptr &&
                       NextDallocx::Find() != nullptr && NextRallocx::Find() != nullptr;
    jemalloc = found ? Jemalloc::kPresent : Jemalloc::kAbsent;
  }
  return jemalloc == Jemalloc::kPresent;
}

[[gnu::constructor]] void FindMallocFamily() {
  NextFree::Find();
  NextMalloc::Find();
  NextCalloc::Find();
  NextRealloc::Find();
  NextMemalign::Find();
  NextAlignedAlloc::Find();
  NextPosixMemalign::Find();
  NextValloc::Find();
  HasJemalloc();
}

}  // namespace

void FindFree() { NextFree::Find(); }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" {

PILOTLIGHT_EXPORT void* malloc(size_t size) noexcept {
  return Allocate<NextMalloc::Call>(size, size);
}

// If the product overflows, the call fails and nothing is sampled.
PILOTLIGHT_EXPORT void* calloc(size_t count, size_t size) noexcept {
  return Allocate<NextCalloc::Call>(count * size, count, size);
}

PILOTLIGHT_EXPORT void* realloc(void* block, size_t size) noexcept {
  return Resize<NextRealloc::Call>(block, size);
}

PILOTLIGHT_EXPORT void* reallocarray(void* block, size_t count, size_t size) noexcept {
  size_t bytes = 0;
  if (!__builtin_mul_overflow(count, size, &bytes)) return realloc(block, bytes);
  errno = ENOMEM;
  return nullptr;
}

PILOTLIGHT_EXPORT void* memalign(size_t alignment, size_t size) noexcept {
  return Allocate<NextMemalign::Call>(size, alignment, size);
}

PILOTLIGHT_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return Allocate<NextAlignedAlloc::Call>(size, alignment, size);
}

PILOTLIGHT_EXPORT int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  if (!CountDown(size)) return NextPosixMemalign::Call(block, alignment, size);
  const int error = NextPosixMemalign::Call(block, alignment, size);
  SampleBlock(error == 0 ? *block : nullptr, size, __builtin_return_address(0));
  return error;
}

PILOTLIGHT_EXPORT void* valloc(size_t size) noexcept {
  return Allocate<NextValloc::Call>(size, size);
}

PILOTLIGHT_EXPORT void* pvalloc(size_t size) noexcept {
  return Allocate<NextPvalloc::Call>(size, size);
}

PILOTLIGHT_EXPORT void free(void* block) noexcept { Free<NextFree::Call>(block); }

// C23 lets these two ignore all but the block.
PILOTLIGHT_EXPORT void free_sized(void* block, size_t /*size*/) noexcept { free(block); }

PILOTLIGHT_EXPORT void free_aligned_sized(void* block, size_t /*alignment*/,
                                          size_t /*size*/) noexcept {
  free(block);
}

PILOTLIGHT_EXPORT void* rallocx(void* block, size_t size, int flags) noexcept {
  return HasJemalloc() ? Resize<NextRallocx::Call>(block, size, flags) : realloc(block, size);
}

PILOTLIGHT_EXPORT void dallocx(void* block, int flags) noexcept {
  return HasJemalloc() ? Free<NextDallocx::Call>(block, flags) : free(block);
}

PILOTLIGHT_EXPORT void sdallocx(void* block, size_t size, int flags) noexcept {
  return HasJemalloc() ? Free<NextSdallocx::Call>(block, size, flags) : free(block);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace pilotlight::heap
