#pragma once

// The instructions to probe in a binary that has an allocator, to see each block come and go.
//
// A block's address is taken at the function's return instructions. A uretprobe would be cheaper,
// but it replaces the return address on the stack. That turns std::bad_alloc into a crash, as it
// does a switch of stacks in a signal handler, and some seccomp filters kill for its system call.

#include <cstdint>
#include <vector>

#include "symbols/allocator_role.h"
#include "symbols/worker.h"

namespace pilotlight {

struct AllocatorSite {
  ElfAddress address;
  AllocatorRole role = kRoleReturn;
  std::uint8_t function = 0;  // Pairs a function's entry with its returns.
  bool is_common = false;     // Nearly every program calls the function.
  bool is_stepped = false;  // The kernel cannot emulate the instruction, which costs a second trap.
};

// Empty unless the binary defines both malloc and free, under those names or an allocator's prefix.
std::vector<AllocatorSite> AllocatorSitesOf(const Image& image);

namespace symbols {

class ElfFile;

// In the sandboxed worker: stores them for AllocatorSitesOf.
void AddAllocatorSites(const ElfFile& file, Image::RuntimeSymbols& runtime_symbols);

}  // namespace symbols
}  // namespace pilotlight
