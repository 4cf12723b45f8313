#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/unique_fd.h"
#include "capture/events.h"
#include "symbols/worker.h"

namespace pilotlight {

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
