#pragma once

#include <memory>
#include <optional>

#include "runtimes/hotspot/allocations.h"
#include "runtimes/hotspot/virtual_threads.h"

namespace pilotlight::hotspot {

// The parts that read one JVM's objects, wired together.
struct Inspector {
  Inspector(const Layout& layout, const ObjectLayout& of_objects, const ProcessMemory& memory,
            FrameNamer& namer, LockNamer& locks)
      : object_layout(of_objects),
        objects(layout, object_layout, memory),
        virtual_threads(objects, namer, locks, owners) {}

  const ObjectLayout object_layout;
  Objects objects;
  Threads threads{objects};
  ThreadNames thread_names{threads, objects};
  LockOwners owners{threads, objects};
  AllocationLabeler allocations{objects.classes()};
  VirtualThreads virtual_threads;
};

}  // namespace pilotlight::hotspot
