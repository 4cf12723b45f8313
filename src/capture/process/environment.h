#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtimes/process_memory.h"

namespace pilotlight {

// The value of a variable, in bytes like those of /proc/PID/environ.
std::string_view Variable(std::string_view environment, std::string_view name);

// Whether a process has used the room of its environment for its title, as nginx, PostgreSQL, Redis
// and setproctitle do. /proc/PID/environ shows only that room.
bool IsOverwritten(std::string_view environment);

// They move the variables first, and point the C library's `environ` at them. This follows it,
// given the bytes of /proc/PID/auxv. Nothing for a static or a 32-bit program.
std::optional<std::string> ReadMovedEnvironment(const ProcessMemory& memory, std::string_view auxv);

}  // namespace pilotlight
