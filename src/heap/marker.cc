#include "heap/marker.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <span>

#ifdef __aarch64__
#define LARGEST_PAGE "65536"
#else
#define LARGEST_PAGE "4096"
#endif

// The two breakpoint targets, the MarkerHeader and the marker. The kernel emulates a nop, which
// makes that the cheapest instruction to probe.
asm(R"(
  .pushsection .text.pilotlight_heap_marker, "ax", %progbits
  .balign )" LARGEST_PAGE R"(
  .globl pilotlight_heap_breakpoints, pilotlight_heap_marker
  .hidden pilotlight_heap_breakpoints, pilotlight_heap_marker
pilotlight_heap_breakpoints:
  .cfi_startproc
  ret
  .balign 4
  ret
  .cfi_endproc
  .balign 8
  .ascii ")" PILOTLIGHT_HEAP_SIGNATURE R"("
  .quad pilotlight_heap_table - .
  .type pilotlight_heap_marker, %function
pilotlight_heap_marker:
  .cfi_startproc
  nop
  ret
  .cfi_endproc
  .size pilotlight_heap_marker, . - pilotlight_heap_marker
  .popsection
)");

namespace pilotlight::heap {

using Marker = void(std::uint64_t id, std::uint64_t size, std::uint64_t interval,
                    std::uint64_t halvings);

extern "C" {
[[gnu::visibility("hidden")]] Marker pilotlight_heap_marker;
[[gnu::visibility("hidden")]] extern const std::uint64_t pilotlight_heap_breakpoints;
}

namespace {

constinit std::atomic<bool> has_breakpoint_page;
constinit std::atomic<std::uintptr_t> above_main_stack;
constinit thread_local char above_thread_stack;  // libc puts a thread's storage there.

bool IsStackShallow() {
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  const auto above_thread = reinterpret_cast<std::uintptr_t>(&above_thread_stack);
  constexpr std::uintptr_t kOwnFrames = 256;
  return std::min(above_main_stack - here, above_thread - here) < kShallowStack - kOwnFrames;
}

long FileOffsetOf(const void* code, const Dl_info& library) {
  const auto* base = static_cast<const char*>(library.dli_fbase);
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(base);
  const auto* segments = reinterpret_cast<const Elf64_Phdr*>(base + header.e_phoff);
  for (const Elf64_Phdr& segment : std::span(segments, header.e_phnum)) {
    const std::uint64_t inside = static_cast<const char*>(code) - base - segment.p_vaddr;
    if (segment.p_type == PT_LOAD && inside < segment.p_filesz) return segment.p_offset + inside;
  }
  return -1;
}

// From the file, since policies forbid making code at run time. By bare system calls, since an
// allocator may hook the functions.
bool MapBreakpointPage(long file, long offset) {
  std::uint64_t code = 0;
  syscall(SYS_pread64, file, &code, sizeof code, offset);
  if (code != pilotlight_heap_breakpoints) return false;  // The file has been replaced.
  // If the address is taken, the kernel picks another.
  const long page = syscall(SYS_mmap, kBreakpointAddress, sizeof code, long{PROT_READ | PROT_EXEC},
                            long{MAP_PRIVATE}, file, offset);
  if (page != kBreakpointAddress && page != -1) syscall(SYS_munmap, page, sizeof code);
  return page == kBreakpointAddress;
}

}  // namespace

void InstallBreakpointPage() {
  const int saved_errno = errno;
  above_main_stack = getauxval(AT_RANDOM);  // The kernel leaves those bytes just above it.
  Dl_info library{};
  if (dladdr(&pilotlight_heap_breakpoints, &library) != 0) {
    const long file = syscall(SYS_openat, long{AT_FDCWD}, library.dli_fname, long{O_CLOEXEC});
    has_breakpoint_page =
        MapBreakpointPage(file, FileOffsetOf(&pilotlight_heap_breakpoints, library));
    syscall(SYS_close, file);
  }
  errno = saved_errno;
}

void YieldBreakpointPage(PageRange range) {
  constexpr std::uint64_t kPage = kBreakpointAddress >> PageRange::kPageBits;
  if (range.Overlaps({kPage, kPage + 1})) has_breakpoint_page = false;
}

void ReportAllocation(const AllocationInfo& info) {
  pilotlight_heap_marker(info.id, info.size, info.interval, info.halvings);
  if (!has_breakpoint_page) return;
  auto* call_breakpoint =
      reinterpret_cast<Marker*>(IsStackShallow() ? kShallowBreakpointAddress : kBreakpointAddress);
  call_breakpoint(info.id, info.size, info.interval, info.halvings);
}

}  // namespace pilotlight::heap
