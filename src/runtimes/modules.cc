#include <vector>

#include "runtimes/dotnet/dotnet_runtime.h"
#include "runtimes/go/go_runtime.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/jit/jit_runtime.h"
#include "runtimes/labels/thread_labels.h"
#include "runtimes/php/php_runtime.h"
#include "runtimes/python/python_runtime.h"
#include "runtimes/ruby/ruby_runtime.h"
#include "runtimes/runtime.h"
#include "runtimes/v8/v8_runtime.h"

namespace pilotlight {

std::span<const RuntimeModule> RuntimeModules() {
  static const std::vector<RuntimeModule> modules{
      {"CPython", "libpython", python::Attach},
      {"HotSpot", "libjvm.so", hotspot::Attach},
      {"V8", "libnode.so", v8::Attach},
      {"Ruby", "libruby", ruby::Attach},
      {"PHP", "libphp", php::Attach},
      {".NET", "libcoreclr.so", dotnet::Attach},
      {"labels", "libpilotlight-labels", AttachThreadLabels},
      {"Go", "", AttachGo},
      {"JIT", "", AttachJit},  // Last, since it names only what is left.
  };
  return modules;
}

}  // namespace pilotlight
