#pragma once

// What a language's runtime adds to a stack.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "capture/runtimes/notes.h"
#include "profile/names.h"

namespace pilotlight {

// Modules keep these and share them between stacks.
struct ManagedFrame {
  std::string_view library;     // Static text such as "[python]", which stands for its binary.
  std::vector<LineText> lines;  // The real function first, then each one inlined into it.
};

// The native frame at `depth` gives way to all the placements at that depth. A depth of one past
// the outermost frame puts them at the root.
struct Placement {
  std::uint32_t depth = 0;
  std::shared_ptr<const ManagedFrame> frame;  // Null just hides the native one.
  bool is_caller = false;  // It called the native frame, which stays. A walk can miss a leaf's.
};

struct ManagedParts {
  // By NoteReader. Nothing where the reader did not run.
  std::array<std::optional<std::vector<std::uint64_t>>, kReaderCount> notes;
  std::vector<Placement> placements;  // For each depth, innermost first.
  std::vector<std::pair<std::string, std::string>> labels;
  std::string lock;  // If the stack is one of waiting for a runtime's own lock, its name.

  bool unread = false;   // Some of the runtime's frames are missing, since they could not be read.
  bool settled = false;  // Later samples with this stack may use it as it is.
};

}  // namespace pilotlight
