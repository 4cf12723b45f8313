#pragma once

// What the x86-64 instructions around an interrupted one say of its frame.

#include <cstdint>
#include <string_view>

namespace pilotlight::hotspot {

enum class FrameShape : std::uint8_t {
  kAbsent,   // The return address is on top of the stack.
  kPushed,   // The caller's rbp is on top, and the return address is next.
  kUnsaved,  // The frame has its full size, but the caller's rbp is still only in the register.
  kBuilt,
};

inline constexpr std::size_t kBytesBefore = 12;
inline constexpr std::size_t kBytesAfter = 12;

// Knows the prologues and epilogues that HotSpot's compilers and stubs have. `before` ends where
// the next instruction to run starts, and `after` starts there.
FrameShape ShapeAt(std::string_view before, std::string_view after);

// Where the interpreter, on entering a method, has just pointed rbp at the new frame.
inline constexpr std::string_view kInterpreterEnters = "\x50\x55\x48\x8b\xec";

}  // namespace pilotlight::hotspot
