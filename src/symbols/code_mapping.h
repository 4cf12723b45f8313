#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/unique_fd.h"

#include "symbols/worker.h"

namespace pilotlight {

// Identifies a file while it exists.
struct Inode {
  std::uint64_t device = 0;
  std::uint64_t number = 0;
  std::uint64_t generation = 0;  // Zero if unknown. It tells a reused number apart.
};

// An executable mapping, as /proc/PID/maps or an mmap record describes it.
struct CodeMapping {
  RuntimeAddress start, end;
  FileOffset offset;
  Inode inode;
  std::string path;
};

// The mappings in the text of /proc/ID/maps: all, and the executable ones.
std::vector<CodeMapping> ParseMappings(std::string_view maps, bool only_code = false);
std::vector<CodeMapping> ParseCodeMappings(std::string_view maps);

// A mapped binary that we hold open. Threads that read it share ownership.
struct OpenBinary {
  UniqueFd fd;
  std::shared_ptr<const UniqueFd> root;  // Null if the process has our root directory.
  std::string path;

  BinaryFile file() const { return {fd.get(), root ? root->get() : -1, path}; }
};

// Opens the very file behind a mapping, even if it was deleted or replaced, or is in a container.
// `tasks` are the one that maps it, then its ancestors, whose root may serve if it has ended.
// Null if the file is out of reach.
std::shared_ptr<const OpenBinary> OpenMapped(const CodeMapping& mapping,
                                             std::span<const int> tasks);

// A copy of our own vdso, which is that of every 64-bit process.
std::shared_ptr<const OpenBinary> OpenVdso();

}  // namespace pilotlight
