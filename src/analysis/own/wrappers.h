#pragma once

#include <cstdint>
#include <string_view>

// A thin wrapper is named after the routine that it calls and after nothing else: `xmalloc`,
// `checked_realloc`, `Mutex::Lock`, `sleep_ms`, `write_all`. `alloc_session` says what it is for,
// and is none. The rule reads one stack at a time, so every range and version agrees on it.
namespace pilotlight {

// A set of kinds of routine, a bit each: allocating, locking, sleeping, reading, writing, copying.
using RoutineKinds = std::uint8_t;

// Those that a function would wrap, going by its name, if it called one.
RoutineKinds WrappedRoutines(std::string_view function);
// Those that a function of a runtime or the kernel is a part of.
RoutineKinds ImplementedRoutines(std::string_view function);

}  // namespace pilotlight
