#pragma once

// Java, and other languages on the HotSpot JVM. The module owns the code cache, so each stack that
// passes through it is copied, and walked in user space.

#include <memory>
#include <optional>

#include "runtimes/hotspot/heap_reader.h"
#include "runtimes/hotspot/layout.h"
#include "runtimes/hotspot/object_layout.h"
#include "runtimes/runtime.h"
#include "runtimes/tlab_hooks.h"

namespace pilotlight::hotspot {

Result<std::unique_ptr<Runtime>> Attach(const LoadedBinary& binary, RuntimeHost& host);

// What has been found in a JVM. It has stacks whichever of the others it lacks.
struct Jvm {
  Layout layout;
  std::optional<ObjectLayout> objects;
  std::optional<HeapReader> heap;
  std::shared_ptr<const TlabHooks> tlab_hooks;
  std::string_view why_no_tlab_hooks;
};

std::unique_ptr<Runtime> MakeRuntime(Jvm jvm, RuntimeHost& host);

}  // namespace pilotlight::hotspot
