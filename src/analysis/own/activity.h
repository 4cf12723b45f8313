#pragma once

#include <cstdint>
#include <string_view>

namespace pilotlight {

// Work that a runtime does for a program, and that no function of the program asks for by name.
enum class Activity : std::uint8_t {
  kNone,
  kCollection,   // Of garbage.
  kCompilation,  // By a JIT compiler.
  kLoading,      // Of modules, classes and libraries, and the runtime's own start.
};

// What a stack is doing from this function inwards. Ask only about code that is not the user's.
Activity ActivityOf(std::string_view function, std::string_view file);

}  // namespace pilotlight
