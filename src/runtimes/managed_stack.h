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

#include "profile/names.h"
#include "runtimes/reader.h"

namespace pilotlight {

// A frame of an interpreted or JIT-compiled function. Modules cache these, and stacks share them.
struct ManagedFrame {
  std::string_view library;     // Static text such as "[python]", which stands for its binary.
  std::vector<LineText> lines;  // The real function first, then each one inlined into it.
};

// Where a managed frame goes in the native stack. All the placements at a depth together replace
// the native frame there. A depth of one past the outermost frame puts them at the root.
struct Placement {
  std::uint32_t depth = 0;
  std::shared_ptr<const ManagedFrame> frame;  // Null just hides the native one.
  bool is_caller = false;  // It called the native frame, which stays. A walk can miss a leaf's.
};

struct ManagedStack {
  // By ReaderId. Nothing where the reader did not run.
  std::array<std::optional<std::vector<std::uint64_t>>, kReaderCount> reader_output;
  std::vector<Placement> placements;  // For each depth, innermost first.
  std::vector<std::pair<std::string, std::string>> labels;
  std::string lock;  // If the stack is one of waiting for a runtime's own lock, its name.
  std::uint64_t lock_address = 0;     // For the runtime's own use in HolderOf.
  std::uint64_t allocated_class = 0;  // For a sample at TlabHooks: its address.

  bool unread = false;  // Some of the runtime's frames are missing, since they could not be read.
  bool is_reusable = false;  // Later samples with this stack may use it as it is.
};

}  // namespace pilotlight
