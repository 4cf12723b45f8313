#include <vector>

#include "capture/runtimes/python/python_runtime.h"
#include "capture/runtimes/hotspot/hotspot.h"
#include "capture/runtimes/go/go_runtime.h"
#include "capture/runtimes/jit/jit_runtime.h"
#include "capture/runtimes/labels/thread_labels.h"
#include "capture/runtimes/runtime.h"
#include "capture/runtimes/v8/v8_runtime.h"

namespace pilotlight {

std::span<const RuntimeModule> RuntimeModules() {
  static const std::vector<RuntimeModule> modules{
      // Python.
      python::kModule,

      // Java.
      hotspot::kModule,

      // Node.
      {"V8", "libnode.so", v8::Attach},

      // Labels, then Go, then other compilers' maps, which name only what is left.
      {"labels", "", AttachThreadLabels},
      {"Go", "", AttachGo},
      {"JIT", "", AttachJit},
  };
  return modules;
}

}  // namespace pilotlight
