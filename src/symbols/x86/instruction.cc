#include "symbols/x86/instruction.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <array>
#include <span>
#include <tuple>

namespace pilotlight::symbols {
namespace {

using Flow = Instruction::Flow;
using Stack = Instruction::Stack;

constexpr std::size_t kLongestPadding = 64;

struct Decoded {
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

  bool Is(ZydisMnemonic mnemonic) const { return instruction.mnemonic == mnemonic; }
  // None unless that operand is a register.
  ZydisRegister RegisterAt(std::size_t index) const {
    const bool is_register = index < instruction.operand_count_visible &&
                             operands[index].type == ZYDIS_OPERAND_TYPE_REGISTER;
    return is_register ? operands[index].reg.value : ZYDIS_REGISTER_NONE;
  }
  bool HasImmediateAt(std::size_t index) const {
    return index < instruction.operand_count_visible &&
           operands[index].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  }
  // For `lea displacement(base), ...`.
  bool IsAddressFrom(ZydisRegister base) const {
    return Is(ZYDIS_MNEMONIC_LEA) && operands[1].mem.base == base &&
           operands[1].mem.index == ZYDIS_REGISTER_NONE;
  }
  bool Writes(ZydisRegister wide) const {
    for (const ZydisDecodedOperand& operand :
         std::span(operands).first(instruction.operand_count)) {
      if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
          (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 &&
          ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value) == wide) {
        return true;
      }
    }
    return false;
  }
};

std::optional<std::uint8_t> DwarfNumber(ZydisRegister wide) {
  constexpr std::array<std::uint8_t, 16> kByEncoding = {0, 2, 1,  3,  7,  6,  4,  5,
                                                        8, 9, 10, 11, 12, 13, 14, 15};
  if (wide < ZYDIS_REGISTER_RAX || wide > ZYDIS_REGISTER_R15) return std::nullopt;
  return kByEncoding[wide - ZYDIS_REGISTER_RAX];
}

Flow FlowOf(const Decoded& decoded) {
  switch (decoded.instruction.meta.category) {
    case ZYDIS_CATEGORY_CALL:
      return Flow::kCall;
    case ZYDIS_CATEGORY_RET:
      return Flow::kReturn;
    case ZYDIS_CATEGORY_COND_BR:
      return Flow::kBranch;
    default:
      if (decoded.Is(ZYDIS_MNEMONIC_JMP)) return Flow::kJump;
      return decoded.Is(ZYDIS_MNEMONIC_HLT) || decoded.Is(ZYDIS_MNEMONIC_UD2) ||
                     decoded.Is(ZYDIS_MNEMONIC_UD1) || decoded.Is(ZYDIS_MNEMONIC_INT3)
                 ? Flow::kTrap
                 : Flow::kNext;
  }
}

std::uint64_t TargetOf(const Decoded& decoded, std::uint64_t next_address) {
  if (decoded.HasImmediateAt(0) && decoded.operands[0].imm.is_relative != 0) {
    return next_address + decoded.operands[0].imm.value.s;
  }
  if (decoded.IsAddressFrom(ZYDIS_REGISTER_RIP))
    return next_address + decoded.operands[1].mem.disp.value;
  return decoded.Is(ZYDIS_MNEMONIC_MOV) && decoded.HasImmediateAt(1)
             ? decoded.operands[1].imm.value.u
             : 0;
}

std::pair<Stack, std::int64_t> StackPointerChange(const Decoded& decoded) {
  const ZydisDecodedOperand& source = decoded.operands[1];
  if (decoded.Is(ZYDIS_MNEMONIC_LEAVE)) return {Stack::kLeave, 0};
  if (decoded.instruction.operand_width != 64) return {Stack::kUnknown, 0};
  if (decoded.Is(ZYDIS_MNEMONIC_PUSH) || decoded.Is(ZYDIS_MNEMONIC_PUSHFQ))
    return {Stack::kPush, 0};
  if (decoded.RegisterAt(0) != ZYDIS_REGISTER_RSP) {
    const bool pops = decoded.Is(ZYDIS_MNEMONIC_POP) || decoded.Is(ZYDIS_MNEMONIC_POPFQ);
    return {pops ? Stack::kPop : Stack::kUnknown, 0};
  }
  if (decoded.Is(ZYDIS_MNEMONIC_SUB) && decoded.HasImmediateAt(1))
    return {Stack::kGrow, source.imm.value.s};
  if (decoded.Is(ZYDIS_MNEMONIC_ADD) && decoded.HasImmediateAt(1))
    return {Stack::kGrow, -source.imm.value.s};
  if (decoded.IsAddressFrom(ZYDIS_REGISTER_RSP)) return {Stack::kGrow, -source.mem.disp.value};
  if (decoded.IsAddressFrom(ZYDIS_REGISTER_RBP)) return {Stack::kFromFp, source.mem.disp.value};
  const bool is_from_fp =
      decoded.Is(ZYDIS_MNEMONIC_MOV) && decoded.RegisterAt(1) == ZYDIS_REGISTER_RBP;
  return {is_from_fp ? Stack::kFromFp : Stack::kUnknown, 0};
}

Stack FramePointerChange(const Decoded& decoded) {
  if (decoded.Is(ZYDIS_MNEMONIC_XOR) && decoded.RegisterAt(0) == decoded.RegisterAt(1))
    return Stack::kClearFp;
  const bool is_from_sp =
      decoded.Is(ZYDIS_MNEMONIC_MOV) && decoded.RegisterAt(1) == ZYDIS_REGISTER_RSP;
  return is_from_sp ? Stack::kSetFp : Stack::kUnchanged;
}

}  // namespace

std::optional<Instruction> Instruction::Decode(std::string_view code, std::uint64_t address) {
  // mold pads with zeros, which decode as an `add` that no compiler emits.
  if (code.starts_with(std::string_view("\0\0", 2))) {
    return Instruction{.size = static_cast<std::uint8_t>(
                           std::min({code.substr(0, kLongestPadding).find_first_not_of('\0'),
                                     code.size(), kLongestPadding})),
                       .flow = Flow::kTrap,
                       .is_padding = true};
  }
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  Decoded decoded;
  if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &decoded.instruction,
                                         decoded.operands.data()))) {
    return std::nullopt;
  }
  Instruction instruction{
      .size = decoded.instruction.length,
      .flow = FlowOf(decoded),
      .operand = DwarfNumber(decoded.RegisterAt(0)),
      .writes_fp = decoded.Writes(ZYDIS_REGISTER_RBP),
      .writes_bx = decoded.Writes(ZYDIS_REGISTER_RBX),
      .is_padding = decoded.Is(ZYDIS_MNEMONIC_NOP) || decoded.Is(ZYDIS_MNEMONIC_INT3),
      .target = TargetOf(decoded, address + decoded.instruction.length)};
  if (instruction.flow != Flow::kNext) return instruction;
  if (decoded.Writes(ZYDIS_REGISTER_RSP)) {
    std::tie(instruction.stack, instruction.amount) = StackPointerChange(decoded);
  } else if (instruction.writes_fp) {
    instruction.stack = FramePointerChange(decoded);
  }
  return instruction;
}

}  // namespace pilotlight::symbols
