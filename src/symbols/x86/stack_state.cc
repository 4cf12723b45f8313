#include "symbols/x86/stack_state.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "symbols/frames/registers.h"

namespace pilotlight::symbols {
namespace {

using Stack = Instruction::Stack;

constexpr std::int64_t kDeepest = 1 << 28;

std::optional<std::int32_t> Plus(std::optional<std::int32_t> depth, std::int64_t bytes) {
  if (!depth || std::abs(*depth + bytes) > kDeepest) return std::nullopt;
  return *depth + bytes;
}

std::int16_t SlotOf(StackState::Saved saved, UnwindFlag lost, UnwindRule& rule) {
  const std::int32_t offset = -8 - saved.depth;
  if (saved.depth != 0 && std::in_range<std::int16_t>(offset)) return offset;
  if (saved.depth != 0 || saved.is_lost) rule.flags |= lost;
  return 0;
}

}  // namespace

StackState::Outcome StackState::Apply(const Instruction& instruction) {
  // The ABI's mark of the outermost frame, as in the new thread's half of clone().
  if (instruction.stack == Stack::kClearFp && *this == StackState{.bx = bx}) is_root = true;
  if (is_root) return Outcome::kKnown;
  const std::optional<std::int32_t> frame = fp_depth == 0 ? std::nullopt : std::optional(fp_depth);
  if (instruction.writes_fp) {
    fp_depth = 0;
    fp.is_lost |= fp.depth == 0;
  }
  if (instruction.writes_bx) bx.is_lost |= bx.depth == 0;
  switch (instruction.stack) {
    case Stack::kPush:
      Push(instruction.operand);
      break;
    case Stack::kPop:
      if (!Pop(instruction.operand)) return Outcome::kImpossible;
      break;
    case Stack::kLeave:
      depth = frame;
      Pop(kX86Fp);
      break;
    case Stack::kGrow:
      depth = Plus(depth, instruction.amount);
      break;
    case Stack::kFromFp:
      depth = Plus(frame, -instruction.amount);
      break;
    case Stack::kUnknown:
      depth = std::nullopt;
      break;
    case Stack::kSetFp:
      // Anywhere else rbp merely points to a local variable, on this path.
      if (depth == fp.depth) fp_depth = fp.depth;
      break;
    default:
      break;
  }
  if (!depth) return fp_depth != 0 ? Outcome::kKnown : Outcome::kUnknown;
  if (*depth < (return_register ? -8 : 0)) return Outcome::kImpossible;
  for (Saved* saved : {&fp, &bx}) {
    if (saved->depth > std::max(*depth, 0)) *saved = {};  // Restored, or never changed.
  }
  return Outcome::kKnown;
}

void StackState::Push(std::optional<std::uint8_t> operand) {
  depth = Plus(depth, 8);
  if (depth == 0 && operand == return_register) {
    return_register.reset();
  } else if (operand == kX86Fp || operand == kX86Bx) {
    Saved& saved = operand == kX86Fp ? fp : bx;
    if (saved == Saved{}) saved.depth = depth.value_or(0);
  }
}

bool StackState::Pop(std::optional<std::uint8_t> operand) {
  if (depth == 0) {
    // A callee-saved register is popped here only by code whose start we have mistaken.
    const bool is_scratch = operand && *operand != kX86Fp && *operand != kX86Bx && *operand < 12;
    if (!is_scratch) return false;
    return_register = operand;
  }
  depth = Plus(depth, -8);
  return true;
}

bool StackState::Agrees(const StackState& other) const {
  if (is_root || other.is_root) return is_root == other.is_root;
  return fp_depth == other.fp_depth && (fp_depth != 0 || depth == other.depth);
}

UnwindRule StackState::ToRule() const {
  if (is_root) return {.kind = kUnwindRoot};
  UnwindRule rule = LeafRule(Machine::kX86, fp_depth != 0 ? fp_depth : *depth);
  if (fp_depth != 0) rule.cfa_register = kX86Fp;
  if (return_register) {
    rule.return_offset = 0;
    rule.flags = kUnwindReturnInRegister;
    rule.other_register = *return_register;
  }
  rule.fp_offset = SlotOf(fp, kUnwindFpLost, rule);
  rule.bx_offset = SlotOf(bx, kUnwindBxLost, rule);
  return rule;
}

}  // namespace pilotlight::symbols
