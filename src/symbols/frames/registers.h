#pragma once

#include <cstdint>

#include "unwind/address.h"
#include "unwind/rule.h"

namespace pilotlight::symbols {

// DWARF's numbers for the registers that a walk carries.
inline constexpr std::uint8_t kX86Bx = 3;
inline constexpr std::uint8_t kX86Fp = 6;
inline constexpr std::uint8_t kX86Sp = 7;
inline constexpr std::uint8_t kArm64Fp = 29;
inline constexpr std::uint8_t kArm64Link = 30;
inline constexpr std::uint8_t kArm64Sp = 31;

constexpr std::uint8_t StackPointer(Machine machine) {
  return machine == Machine::kX86 ? kX86Sp : kArm64Sp;
}
constexpr std::uint8_t FramePointer(Machine machine) {
  return machine == Machine::kX86 ? kX86Fp : kArm64Fp;
}
constexpr std::uint64_t GeneralRegisterCount(Machine machine) {
  return machine == Machine::kX86 ? 16 : 32;
}

// For code that has moved the stack pointer by `depth` bytes since it was called, and has changed
// no other register that a walk carries.
constexpr UnwindRule LeafRule(Machine machine, std::int32_t depth) {
  if (machine == Machine::kX86) {
    return {.cfa_offset = depth + 8,
            .return_offset = -8,
            .kind = kUnwindOffset,
            .cfa_register = kX86Sp};
  }
  return {.cfa_offset = depth,
          .kind = kUnwindOffset,
          .flags = kUnwindReturnInRegister,
          .cfa_register = kArm64Sp,
          .other_register = kArm64Link};
}

// arm64 saves registers at the bottom of a frame, which can be further from the CFA than a rule's
// offsets reach. Returns what to subtract from them, having put that in the rule.
constexpr std::int64_t ReachFarSlots(std::int64_t return_offset, UnwindRule& rule) {
  constexpr std::int64_t kUnit = 256;
  // Rounded so that the frame pointer's offset is not zero, which would mean "unchanged".
  const std::int64_t units = return_offset / kUnit + 1;
  if (return_offset >= INT16_MIN + kUnit || units < INT16_MIN || rule.kind != kUnwindOffset)
    return 0;
  rule.flags |= kUnwindFarSlots;
  rule.cfa_addend = static_cast<std::int16_t>(units);
  return units * kUnit;
}

}  // namespace pilotlight::symbols
