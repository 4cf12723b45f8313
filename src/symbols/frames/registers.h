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

}  // namespace pilotlight::symbols
