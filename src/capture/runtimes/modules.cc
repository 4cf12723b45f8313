#include <vector>

#include "capture/runtimes/python/python_runtime.h"
#include "capture/runtimes/hotspot/hotspot.h"
#include "capture/runtimes/runtime.h"

namespace pilotlight {

std::span<const RuntimeModule> RuntimeModules() {
  static const std::vector<RuntimeModule> modules{
      // Python.
      python::kModule,

      // Java.
      hotspot::kModule,

      // Node.

      // Labels, then Go, then other compilers' maps, which name only what is left.
  };
  return modules;
}

}  // namespace pilotlight
