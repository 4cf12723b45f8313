#pragma once

#include <cstdint>
#include <optional>

#include "symbols/x86/instruction.h"
#include "unwind/rule.h"

namespace pilotlight::symbols {

// What is known of a function's frame before one of its instructions. The default is at its entry.
struct StackState {
  struct Saved {
    std::int32_t depth = 0;  // Just after it was pushed; zero if it is not on the stack.
    bool is_lost = false;    // It was overwritten without being pushed.

    bool operator==(const Saved&) const = default;
  };

  enum class Outcome { kKnown, kUnknown, kImpossible };
  // Becomes the state after the instruction.
  Outcome Apply(const Instruction& instruction);

  // Whether both can hold at one instruction: they find the caller in the same way.
  bool Agrees(const StackState& other) const;
  // Whether the return address is on top of the stack.
  bool CanReturn() const { return !is_root && depth == 0 && fp_depth == 0; }
  UnwindRule ToRule() const;

  bool operator==(const StackState&) const = default;

  // Bytes below the return address. Unknown after alloca() or realigning, which need `fp_depth`.
  std::optional<std::int32_t> depth = 0;
  std::int32_t fp_depth = 0;  // The depth that rbp points to, if it is the frame pointer.
  Saved fp;
  Saved bx;
  std::optional<std::uint8_t> return_register;  // vfork pops its return address.
  bool is_root = false;

 private:
  void Push(std::optional<std::uint8_t> operand);
  bool Pop(std::optional<std::uint8_t> operand);
};

}  // namespace pilotlight::symbols
