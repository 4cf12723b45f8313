#pragma once

#include <cstdint>
#include <string_view>

#include "unwind/address.h"

namespace pilotlight {

// The label of an allocation's class.
inline constexpr std::string_view kClassLabel = "class";

// A JVM's threads each allocate from a buffer of their own, a TLAB, and call into the JVM only for
// an object that does not fit. These are the functions that it then calls.
struct TlabHooks {
  RuntimeAddress in_new_tlab;   // (class, object, size of the TLAB, size, thread)
  RuntimeAddress outside_tlab;  // (class, object, size, thread)
  // In a thread: the bytes that it has allocated, but for those in its current TLAB.
  std::uint32_t allocated_bytes_offset = 0;
};

}  // namespace pilotlight
