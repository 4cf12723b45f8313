#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace pilotlight::symbols {

// What an x86-64 instruction does to the flow of control and to the stack.
struct Instruction {
  enum class Flow : std::uint8_t { kNext, kCall, kJump, kBranch, kReturn, kTrap };
  enum class Stack : std::uint8_t {
    kUnchanged,
    kPush,    // Of `operand`, if it is a register.
    kPop,     // Likewise.
    kGrow,    // rsp -= amount
    kFromFp,  // rsp = rbp + amount
    kLeave,
    kSetFp,    // rbp = rsp
    kClearFp,  // rbp = 0
    kUnknown,  // rsp is written in some other way.
  };

  // Nothing for bytes that are no instruction.
  static std::optional<Instruction> Decode(std::string_view code, std::uint64_t address);

  std::uint8_t size = 0;
  Flow flow = Flow::kNext;
  Stack stack = Stack::kUnchanged;
  std::optional<std::uint8_t> operand;  // By DWARF's number.
  bool writes_fp = false;
  bool writes_bx = false;
  bool is_padding = false;
  std::int64_t amount = 0;
  // Where a direct call or jump goes, or a constant that may be a function's address. Else zero.
  std::uint64_t target = 0;
};

}  // namespace pilotlight::symbols
