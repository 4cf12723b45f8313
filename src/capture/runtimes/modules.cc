#include <vector>

#include "capture/runtimes/hotspot/hotspot.h"
#include "capture/runtimes/runtime.h"

namespace pilotlight {

std::span<const RuntimeModule> RuntimeModules() {
  static const std::vector<RuntimeModule> modules{
      // Python.

      // Java.
      hotspot::kModule,

      // Node.

      // Labels, then Go, then other compilers' maps, which name only what is left.
  };
  return modules;
}

}  // namespace pilotlight
