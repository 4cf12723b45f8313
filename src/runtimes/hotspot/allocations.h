#pragma once

#include <set>
#include <string>

#include "runtimes/hotspot/classes.h"
#include "runtimes/runtime.h"
#include "runtimes/tlab_hooks.h"

namespace pilotlight::hotspot {

// Null if they were not found in the library.
std::shared_ptr<const TlabHooks> FindTlabHooks(const LoadedBinary& libjvm,
                                               const ObjectLayout& layout);

// Finishes the samples that were taken at the TlabHooks.
class AllocationLabeler {
 public:
  explicit AllocationLabeler(Classes& classes) : classes_(classes) {}

  // Adds the label `class`, and hides the allocator's frames, so that the stack ends in the method
  // that allocates.
  void Label(const RuntimeSample& sample);

 private:
  std::string Bounded(const std::string& name, Instant now);

  Classes& classes_;
  std::set<std::string> names_;
  Instant names_since_;
};

// As in source code: "[[B" is "byte[][]", and "java/util/Map$Entry" is "java.util.Map$Entry".
std::string TypeName(std::string_view internal_name);

}  // namespace pilotlight::hotspot
