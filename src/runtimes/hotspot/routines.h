#pragma once

// The JVM generates its interpreter and its stub routines as a few large blobs. These are the
// pieces within them.

#include <cstdint>
#include <string>
#include <vector>

#include "runtimes/hotspot/layout.h"

namespace pilotlight::hotspot {

struct Routine {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::string name;
  std::uint64_t frame_from = 0;  // For the interpreter's entries: rbp is the new frame from here.
};

class Routines {
 public:
  // Only those that enter a method or a monitor; the others are all alike to us.
  static Routines OfInterpreter(const Layout& layout, const ProcessMemory& memory);
  // Empty if libjvm has no symbol table.
  static Routines OfStubs(const Layout& layout, const ProcessMemory& memory);

  const Routine* Find(std::uint64_t address) const;
  bool empty() const { return routines_.empty(); }

 private:
  std::vector<Routine> routines_;  // Ascending.
};

inline bool EntersMethod(const Routine& codelet) {
  return codelet.name.starts_with("method entry");
}

}  // namespace pilotlight::hotspot
