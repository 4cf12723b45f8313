#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "capture/probes/code_pages.h"
#include "capture/process/process_table.h"

namespace pilotlight {

// Teaches the kernel's walker the code that user space had to walk for it.
//
// The kernel is not told when a mapping changes: a hook for that would tax every mmap on the host.
// Instead each view of a process that we publish has a generation, which its samples carry, and we
// retire it when the records show a change. A sample from a retired generation is then known to be
// suspect, and code that has just displaced other code is not published until it has settled.
class KernelTables {
 public:
  KernelTables(int spaces_fd, CodePages pages) : spaces_fd_(spaces_fd), pages_(std::move(pages)) {}

  // After user space has walked through `frames` of the process.
  void Learn(const Process& process, std::span<const RuntimeAddress> frames, Instant now);

  void Retire(std::uint64_t space_key);
  bool IsCurrent(std::uint64_t space_key, std::uint32_t generation) const;

 private:
  struct View {
    int walks = 0;
    std::uint32_t generation = 0;  // Zero until published.
    std::vector<KernelMapping> mappings;
  };

  bool AddMapping(View& view, const KernelMapping& mapping);
  void Publish(std::uint64_t space_key, View& view);

  int spaces_fd_;
  CodePages pages_;
  std::unordered_map<std::uint64_t, View> views_;  // By space key.
  std::uint32_t last_generation_ = 0;
};

}  // namespace pilotlight
