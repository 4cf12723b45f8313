#pragma once

// What the instructions around an interrupted one say of its frame.

#include <cstdint>
#include <optional>
#include <string_view>

#include "symbols/x86/instruction.h"
#include "unwind/state.h"

namespace pilotlight::hotspot {

enum class FrameShape : std::uint8_t {
  kAbsent,   // The return address is on top of the stack, or on arm64 in its register.
  kPushed,   // The caller's rbp is on top, and the return address is next.
  kUnsaved,  // The frame has its full size, but nothing is saved in it yet, or any more.
  kBuilt,
};

inline constexpr std::size_t kBytesBefore = 12;
inline constexpr std::size_t kBytesAfter = 12;

// ShapeAt knows the prologues and epilogues that HotSpot's compilers and stubs have. `before` ends
// where the next instruction to run starts, and `after` starts there. LoadsTrapReason is whether
// the code starts by loading a small negative number as a call's second argument.
// kInterpreterEnters is where the interpreter points the frame pointer at a method's new frame.

namespace x86 {
FrameShape ShapeAt(std::string_view before, std::string_view after);
inline auto Decode(std::string_view code, std::uint64_t address) {
  return symbols::Instruction::Decode(code, address);
}
bool LoadsTrapReason(std::string_view code);
inline constexpr std::string_view kInterpreterEnters = "\x50\x55\x48\x8b\xec";
}  // namespace x86

namespace arm64 {
FrameShape ShapeAt(std::string_view before, std::string_view after);
std::optional<symbols::Instruction> Decode(std::string_view code,
                                           std::uint64_t address);  // Flow only.
bool LoadsTrapReason(std::string_view code);
inline constexpr std::string_view kInterpreterEnters = "\xfd\x43\x01\x91";
}  // namespace arm64

#ifdef UNWIND_ARM64
namespace machine = arm64;
inline constexpr bool kIsArm64 = true;
#else
namespace machine = x86;
inline constexpr bool kIsArm64 = false;
#endif

}  // namespace pilotlight::hotspot
