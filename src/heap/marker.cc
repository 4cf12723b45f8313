#include "heap/marker.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#ifdef __aarch64__
#define READ_FIFTH_ARGUMENT "ldrb w5, [x4]"
#else
#define READ_FIFTH_ARGUMENT "movb (%r8), %al"
#endif

// The Signpost and the marker. The kernel emulates a nop, which makes it the cheapest to probe.
asm(R"(
  .pushsection .text.pilotlight_heap_marker, "ax", %progbits
  .balign 8
  .ascii ")" PILOTLIGHT_HEAP_SIGNATURE R"("
  .quad pilotlight_heap_table - .
  .globl pilotlight_heap_marker
  .hidden pilotlight_heap_marker
  .type pilotlight_heap_marker, %function
pilotlight_heap_marker:
  .cfi_startproc
  nop
  )" READ_FIFTH_ARGUMENT R"(
  ret
  .cfi_endproc
  .size pilotlight_heap_marker, . - pilotlight_heap_marker
  .popsection
)");

extern "C" [[gnu::visibility("hidden")]] void pilotlight_heap_marker(std::uint64_t id,
                                                                     std::uint64_t size,
                                                                     std::uint64_t interval,
                                                                     std::uint64_t halvings,
                                                                     const void* doorbell);

namespace pilotlight::heap {
namespace {

constexpr char kUnwatched = 0;
constinit std::atomic<bool> has_doorbell;
constinit std::atomic<std::uintptr_t> above_main_stack;
constinit thread_local char above_thread_stack;  // libc puts a thread's storage there.

bool IsStackShallow() {
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  const auto above_thread = reinterpret_cast<std::uintptr_t>(&above_thread_stack);
  constexpr std::uintptr_t kOwnFrames = 256;
  return std::min(above_main_stack - here, above_thread - here) < kShallowStack - kOwnFrames;
}

}  // namespace

void InstallDoorbell() {
  const int saved_errno = errno;
  // Not through mmap(), which an allocator may hook. A taken address makes the kernel pick another.
  const long page =
      syscall(SYS_mmap, kDoorbell, 1L, long{PROT_READ}, long{MAP_PRIVATE | MAP_ANONYMOUS}, -1L, 0L);
  has_doorbell = page == kDoorbell;
  if (page != kDoorbell && page != -1) syscall(SYS_munmap, page, 1L);
  above_main_stack = getauxval(AT_RANDOM);  // The kernel leaves those bytes just above it.
  errno = saved_errno;
}

void YieldDoorbell(PageRange range) {
  constexpr std::uint64_t kPage = kDoorbell >> PageRange::kPageBits;
  if (range.Overlaps({kPage, kPage + 1})) has_doorbell = false;
}

void Announce(const Draw& draw) {
  const auto* doorbell =
      reinterpret_cast<const char*>(IsStackShallow() ? kShallowDoorbell : kDoorbell);
  pilotlight_heap_marker(draw.id, draw.size, draw.interval, draw.halvings,
                         has_doorbell ? doorbell : &kUnwatched);
}

}  // namespace pilotlight::heap
