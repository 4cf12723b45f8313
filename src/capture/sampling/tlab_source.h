#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "runtimes/tlab_hooks.h"
#include "symbols/code_mapping.h"

namespace pilotlight {

// One JVM whose allocations are to be sampled.
struct TlabWatch {
  int pid = 0;
  std::weak_ptr<const TlabHooks> hooks;  // The watch ends with them.
  FileOffset in_new_tlab;
  FileOffset outside_tlab;
  std::function<std::shared_ptr<const OpenBinary>()> open_library;  // Called at once, or never.
};

// An event source for `alloc` and `alloc_objects` in JVMs.
class TlabSource {
 public:
  virtual ~TlabSource() = default;

  // Starts to watch, unless it does already. Returns why it cannot, as static text, or nothing.
  virtual std::string_view WatchTlabs(const TlabWatch& watch) = 0;
};

}  // namespace pilotlight
