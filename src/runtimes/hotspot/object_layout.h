#pragma once

#include <cstdint>
#include <optional>

#include "runtimes/hotspot/fields.h"

namespace pilotlight::hotspot {

// Where things are in one JVM's objects, classes and threads. Frames do not need it, so a JVM that
// does not describe it all still has stacks.
struct ObjectLayout {
  using Offset = std::uint32_t;

  struct Compression {
    std::uint64_t base = 0;
    std::uint32_t shift = 0;

    std::uint64_t Decode(std::uint64_t narrow) const {
      return narrow == 0 ? 0 : base + (narrow << shift % 64);
    }
  };

  std::optional<Compression> references;
  std::optional<Compression> classes;
  bool has_compact_headers = false;     // The class is in the mark word.
  bool has_colored_references = false;  // Those of generational ZGC.

  struct {
    Offset size, super, mirror, layout_helper, loader_data, next;
    Offset constants, fields;
    Offset field_count;  // Only in 17. Later, `fields` is a compressed stream.
  } klass{};
  std::uint64_t object_class = 0;  // The address of the pointer to java.lang.Object.
  Offset loader_classes = 0;

  std::uint64_t thread_list = 0;  // The address of the pointer to it.
  struct {
    Offset length, threads;
  } list{};
  struct {
    Offset object, os_thread, pending_monitor, stack_base, stack_size, allocated_bytes;
    Offset current;     // The virtual thread that it carries, or else `object`.
    Offset lock_stack;  // From 21.
    Offset owner_id;    // From 25. Until then, a monitor has its owner's address.
  } thread{};
  struct {
    Offset id, pthread;
  } os_thread{};
  struct {
    Offset top, base;
  } lock_stack{};
  struct {
    Offset object, owner;
    Offset stack_locker;  // From 25.
  } monitor{};

  std::uint32_t reference_size() const { return references ? 4 : 8; }
  Offset array_length() const { return has_compact_headers ? 8 : classes ? 12 : 16; }
};

// Nothing if this build does not describe it.
std::optional<ObjectLayout> ReadObjectLayout(Fields fields, int version);

}  // namespace pilotlight::hotspot
