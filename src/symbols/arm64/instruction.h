#pragma once

#include <cstdint>
#include <optional>

namespace pilotlight::symbols {

// What an arm64 instruction does to the flow of control and to the frame.
struct Arm64Instruction {
  enum class Flow : std::uint8_t { kNext, kBranch, kJump, kCall, kReturn, kTrap };

  static Arm64Instruction Decode(std::uint32_t word);

  Flow flow = Flow::kNext;
  std::optional<std::int32_t> distance;  // To its target, in instructions, unless that is computed.
  std::int32_t growth = 0;               // How far it lowers the stack pointer.
  bool loses_sp = false;                 // It sets the stack pointer from another register.
  bool is_store = false;
  // Where it loads or stores x29 and x30, from the stack pointer as it was before.
  std::optional<std::int32_t> fp_slot, link_slot;
};

}  // namespace pilotlight::symbols
