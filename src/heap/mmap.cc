// Stands in for mmap and its kin, to follow the program's own anonymous memory.

#include <link.h>
#include <sys/mman.h>

#include <cstdarg>
#include <cstring>
#include <span>

#include "heap/live_table.h"
#include "heap/marker.h"
#include "heap/next.h"
#include "heap/sampler.h"

namespace pilotlight::heap {
namespace {

using std::size_t;
using NextMmap = Next<"mmap", void*(void*, size_t, int, int, int, off_t)>;
using NextMunmap = Next<"munmap", int(void*, size_t)>;
using NextMremap = Next<"mremap", void*(void*, size_t, size_t, int, void*)>;

constinit bool is_go_program = false;

int NoteWhetherGo(dl_phdr_info* program, size_t /*size*/, void* /*unused*/) {
  constexpr char kBuildIdNote[] = "\4\0\0\0Go\0";  // Its type and name.
  for (const auto& segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
    const auto* bytes = reinterpret_cast<const void*>(program->dlpi_addr + segment.p_vaddr);
    is_go_program |= segment.p_type == PT_NOTE &&
                     memmem(bytes, segment.p_memsz, kBuildIdNote, sizeof kBuildIdNote) != nullptr;
  }
  return 1;
}

[[gnu::constructor]] void FindMmapFamily() {
  dl_iterate_phdr(NoteWhetherGo, nullptr);
  NextMmap::Find();
  NextMunmap::Find();
  NextMremap::Find();
}

// Empty if the kernel will refuse the address.
PageRange PagesOf(const void* start, size_t length) {
  constexpr std::uint64_t kPage = 1 << PageRange::kPageBits;
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  if (address % kPage != 0) return {};
  return {address / kPage, (address + length + kPage - 1) / kPage};
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" {

PILOTLIGHT_EXPORT void* mmap(void* hint, size_t length, int protection, int flags, int fd,
                             off_t offset) noexcept {
  if ((flags & MAP_FIXED) != 0) YieldBreakpointPage(PagesOf(hint, length));
  void* start = NextMmap::Call(hint, length, protection, flags, fd, offset);
  if (start == MAP_FAILED) return start;
  RemovePages(PagesOf(start, length));
  // The objects in Go's arenas are counted from its own profile.
  const bool is_arena = is_go_program && (flags & MAP_FIXED) != 0;
  // Without access it is only reserved addresses.
  if ((flags & MAP_ANONYMOUS) != 0 && protection != PROT_NONE && !is_arena) {
    OfferMapping(PagesOf(start, length), __builtin_return_address(0));
  }
  return start;
}

PILOTLIGHT_EXPORT [[gnu::alias("mmap")]] void* mmap64(void*, size_t, int, int, int,
                                                      off64_t) noexcept;

PILOTLIGHT_EXPORT int munmap(void* start, size_t length) noexcept {
  YieldBreakpointPage(PagesOf(start, length));
  RemovePages(PagesOf(start, length));
  return NextMunmap::Call(start, length);
}

// A sampled mapping keeps its stack and its chance, whatever its new size.
PILOTLIGHT_EXPORT void* mremap(void* old, size_t old_length, size_t length, int flags,
                               ...) noexcept {
  va_list rest;
  va_start(rest, flags);
  void* wanted = (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0 ? va_arg(rest, void*) : nullptr;
  va_end(rest);
  if ((flags & MREMAP_FIXED) != 0) YieldBreakpointPage(PagesOf(wanted, length));
  void* start = NextMremap::Call(old, old_length, length, flags, wanted);
  if (start == MAP_FAILED) return start;
  const std::optional<AllocationInfo> info = RemovePages(PagesOf(old, old_length));
  RemovePages(PagesOf(start, length));
  if (info) AddMapping(PagesOf(start, length), *info);
  return start;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace pilotlight::heap
