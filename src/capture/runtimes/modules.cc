#include <vector>

#include "capture/runtimes/go/go_runtime.h"
#include "capture/runtimes/hotspot/hotspot.h"
#include "capture/runtimes/jit/jit_runtime.h"
#include "capture/runtimes/labels/thread_labels.h"
#include "capture/runtimes/python/python_runtime.h"
#include "capture/runtimes/runtime.h"
#include "capture/runtimes/v8/v8_runtime.h"

namespace pilotlight {

std::span<const RuntimeModule> RuntimeModules() {
  static const std::vector<RuntimeModule> modules{
      python::kModule,
      hotspot::kModule,
      {"V8", "libnode.so", v8::Attach},
      {"labels", "", AttachThreadLabels},
      {"Go", "", AttachGo},
      {"JIT", "", AttachJit},  // Last, since it names only what is left.
  };
  return modules;
}

}  // namespace pilotlight
