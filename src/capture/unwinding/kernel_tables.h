#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "capture/process/process_table.h"
#include "capture/unwinding/code_pages.h"

namespace pilotlight {

// Loads a process's mappings and unwind tables into the BPF maps, for the code that user space has
// had to unwind, so that the kernel can do it next time.
//
// The kernel is not told when a mapping changes: a hook for that would slow every mmap on the host.
// Instead each set of mappings that we load has a generation, which its samples carry, and we
// invalidate it when an mmap record shows a change. A sample of an old generation is then cut at
// the changed code, and code that has just replaced other code is not loaded until it has been
// stable for a while.
class KernelTables {
 public:
  KernelTables(int spaces_fd, CodePages pages) : spaces_fd_(spaces_fd), pages_(std::move(pages)) {}

  // After user space has walked through `frames` of the process.
  void LoadFor(const Process& process, std::span<const RuntimeAddress> frames, Instant now);

  void Invalidate(std::uint64_t process_key);
  bool IsCurrent(std::uint64_t process_key, std::uint32_t generation) const;

 private:
  struct View {
    int walks = 0;
    std::uint32_t generation = 0;  // Zero until published.
    std::vector<KernelMapping> mappings;
  };

  bool AddMapping(View& view, const KernelMapping& mapping);
  void Publish(std::uint64_t process_key, View& view);

  int spaces_fd_;
  CodePages pages_;
  std::unordered_map<std::uint64_t, View> views_;  // By space key.
  std::uint32_t last_generation_ = 0;
};

}  // namespace pilotlight
