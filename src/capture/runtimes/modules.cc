#include <vector>

#include "capture/runtimes/go/go_runtime.h"
#include "capture/runtimes/jit/jit_runtime.h"
#include "capture/runtimes/labels/thread_labels.h"
#include "capture/runtimes/runtime.h"

namespace pilotlight {

std::span<const RuntimeModule> RuntimeModules() {
  static const std::vector<RuntimeModule> modules{
      // Python.

      // Java.

      // Node.

      // Labels, then Go, then other compilers' maps, which name only what is left.
      {"labels", "", AttachThreadLabels},
      {"Go", "", AttachGo},
      {"JIT", "", AttachJit},
  };
  return modules;
}

}  // namespace pilotlight
