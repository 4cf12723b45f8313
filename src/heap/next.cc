#include "heap/next.h"

#include <link.h>

#include <cerrno>
#include <cstdint>
#include <span>

namespace pilotlight::heap {
namespace {

constinit std::atomic<std::uintptr_t> allocator_start;
constinit std::atomic<std::uintptr_t> allocator_end;  // Zero until both are known.

int NoteSegmentOf(dl_phdr_info* object, std::size_t /*size*/, void* function) {
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(function) - start;
    if (segment.p_type != PT_LOAD || offset >= segment.p_memsz) continue;
    allocator_start = start;
    allocator_end = start + segment.p_memsz;
    return 1;
  }
  return 0;
}

[[gnu::constructor]] void FindAllocator() {
  dl_iterate_phdr(NoteSegmentOf, dlsym(RTLD_NEXT, "malloc"));
}

}  // namespace

void* FindOptional(const char* name, void* where) {
  const int saved_errno = errno;
  void* found = dlsym(where, name);
  // The first call takes our error out of the program's sight, and the second frees it.
  while (found == nullptr && dlerror() != nullptr) continue;
  errno = saved_errno;
  return found;
}

bool IsInAllocator(const void* code) {
  if (allocator_end == 0) FindAllocator();
  const auto address = reinterpret_cast<std::uintptr_t>(code);
  return allocator_start <= address && address < allocator_end;
}

}  // namespace pilotlight::heap
