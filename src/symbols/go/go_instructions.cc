#include "symbols/go/go_instructions.h"

#include <Zydis/Zydis.h>

#include <array>
#include <set>
#include <utility>
#include <vector>

#include "symbols/elf/reading.h"

namespace pilotlight::symbols {
namespace {

// The setter also touches the stack guard and the write barrier's buffer, both at small offsets.
constexpr std::uint64_t kMinLabelsOffset = 256;
constexpr std::uint64_t kMaxLabelsOffset = 1024;

struct Move {
  ZydisDecodedOperand to;
  ZydisDecodedOperand from;
  std::uint64_t end = 0;  // The next instruction's address.
};

// Calls `visit` with each instruction and its first two operands.
template <class Visit>
void DecodeX86(std::string_view code, std::uint64_t address, Visit visit) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  while (ZYAN_SUCCESS(
      ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &instruction, operands.data()))) {
    code.remove_prefix(instruction.length);
    address += instruction.length;
    visit(instruction, Move{operands[0], operands[1], address});
  }
}

bool MovesWord(const ZydisDecodedInstruction& instruction) {
  return instruction.mnemonic == ZYDIS_MNEMONIC_MOV && instruction.operand_width == 64;
}

std::vector<Move> X86Moves(std::string_view code, std::uint64_t address) {
  std::vector<Move> moves;
  DecodeX86(code, address, [&](const ZydisDecodedInstruction& instruction, const Move& move) {
    if (MovesWord(instruction)) moves.push_back(move);
  });
  return moves;
}

std::vector<GoReference> X86References(std::string_view code, std::uint64_t address) {
  using enum GoReference::Kind;
  const auto is_at = [](const ZydisDecodedOperand& operand, ZydisRegister base) {
    return operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base == base;
  };
  std::vector<GoReference> found;
  DecodeX86(code, address, [&](const ZydisDecodedInstruction& instruction, const Move& move) {
    const auto& [to, from, end] = move;
    if (instruction.mnemonic == ZYDIS_MNEMONIC_CALL && to.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      found.push_back({kCall, end + to.imm.value.u});
    } else if (instruction.mnemonic == ZYDIS_MNEMONIC_LEA && is_at(from, ZYDIS_REGISTER_RIP)) {
      found.push_back({kTake, end + from.mem.disp.value});
    } else if (MovesWord(instruction) && is_at(from, ZYDIS_REGISTER_RIP)) {
      found.push_back({kLoad, end + from.mem.disp.value});
    } else if (MovesWord(instruction) && is_at(to, ZYDIS_REGISTER_RAX)) {
      found.push_back({kStoreField, static_cast<std::uint64_t>(to.mem.disp.value)});
    }
  });
  return found;
}

// The offsets at which words are stored through a register other than the stack pointer.
std::set<std::uint64_t> X86StoreOffsets(std::string_view code) {
  std::set<std::uint64_t> offsets;
  for (const Move& move : X86Moves(code, 0)) {
    if (move.to.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
    const ZydisRegister base = move.to.mem.base;
    if (base != ZYDIS_REGISTER_RSP && base != ZYDIS_REGISTER_RIP) {
      offsets.insert(move.to.mem.disp.value);
    }
  }
  return offsets;
}

std::optional<GoroutineSlot> X86Slot(std::string_view code, std::uint64_t address) {
  std::optional<GoroutineSlot> loaded;  // By the move before, into `holder`.
  ZydisRegister holder = ZYDIS_REGISTER_NONE;
  for (const auto& [to, from, end] : X86Moves(code, address)) {
    if (to.type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
    const bool is_memory = from.type == ZYDIS_OPERAND_TYPE_MEMORY;
    const std::uint64_t displacement = is_memory ? from.mem.disp.value : 0;
    if (is_memory && from.mem.segment == ZYDIS_REGISTER_FS) {
      if (from.mem.base == ZYDIS_REGISTER_NONE) return GoroutineSlot{displacement};
      return from.mem.base == holder && displacement == 0 ? loaded : std::nullopt;
    }
    holder = to.reg.value;
    loaded.reset();
    if (from.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) loaded = {from.imm.value.u};
    if (is_memory && from.mem.base == ZYDIS_REGISTER_RIP) loaded = {end + displacement, true};
  }
  return std::nullopt;
}

constexpr std::uint64_t Bits(std::uint32_t word, unsigned first, unsigned count) {
  return word >> first & ((1U << count) - 1);
}

// What the instruction adrp at `address` yields.
std::uint64_t PageOf(std::uint32_t word, std::uint64_t address) {
  const std::uint64_t pages = SignExtend(Bits(word, 5, 19) << 2 | Bits(word, 29, 2), 21);
  return ((address >> 12) + pages) << 12;
}

// An address is built by adrp, perhaps with an add, just before it is used.
std::vector<GoReference> Arm64References(std::string_view code, std::uint64_t address) {
  using enum GoReference::Kind;
  std::vector<GoReference> found;
  std::uint64_t value = 0;
  std::optional<std::uint64_t> holder;  // The register that has `value`.
  for (ByteReader reader(code); !reader.rest().empty(); address += 4) {
    const auto word = reader.Fixed<std::uint32_t>();
    const bool uses_value = std::exchange(holder, std::nullopt) == Bits(word, 5, 5);
    if ((word & 0x9f000000) == 0x90000000) {  // adrp
      value = PageOf(word, address);
      holder = Bits(word, 0, 5);
    } else if ((word & 0xfc000000) == 0x94000000) {  // bl
      found.push_back({kCall, address + 4 * SignExtend(Bits(word, 0, 26), 26)});
    } else if ((word & 0xffc003e0) == 0xf9000000 && !uses_value) {  // str xT, [x0, #offset]
      found.push_back({kStoreField, Bits(word, 10, 12) * 8});
    } else if (!uses_value) {
      continue;
    } else if ((word & 0xffc00000) == 0x91000000) {  // add
      value += Bits(word, 10, 12);
      holder = Bits(word, 0, 5);
      found.push_back({kTake, value});
    } else if ((word & 0xffc00000) == 0xf9400000) {  // ldr
      found.push_back({kLoad, value + Bits(word, 10, 12) * 8});
    } else if ((word & 0xfffffc00) == 0xc8dffc00) {  // ldar
      found.push_back({kLoad, value});
    } else if ((word & 0xffc00000) == 0xa9400000) {  // ldp
      const std::uint64_t first = value + 8 * SignExtend(Bits(word, 15, 7), 7);
      found.insert(found.end(), {{kLoad, first}, {kLoad, first + 8}});
    }
  }
  return found;
}

std::set<std::uint64_t> Arm64StoreOffsets(std::string_view code) {
  constexpr std::uint64_t kStackPointer = 31;
  std::set<std::uint64_t> offsets;
  for (ByteReader reader(code); !reader.rest().empty();) {
    const auto word = reader.Fixed<std::uint32_t>();
    const bool is_store = (word & 0xffc00000) == 0xf9000000;  // str xT, [xN, #offset]
    if (is_store && Bits(word, 5, 5) != kStackPointer) offsets.insert(Bits(word, 10, 12) * 8);
  }
  return offsets;
}

// Between reading the thread pointer and loading g, the code builds the offset in x27.
std::optional<GoroutineSlot> Arm64Slot(std::string_view code, std::uint64_t address) {
  constexpr std::string_view kReadThreadPointer = "\x40\xd0\x3b\xd5";  // mrs x0, tpidr_el0
  const std::size_t start = code.find(kReadThreadPointer);
  if (start == std::string_view::npos) return std::nullopt;
  GoroutineSlot slot;
  for (std::size_t at = start + 4; at < code.size(); at += 4) {
    const auto word = ValueAt<std::uint32_t>(code, at);
    const std::uint64_t half_word = Bits(word, 5, 16) << 16 * Bits(word, 21, 2);
    if (word == 0xf87b681c) return slot;      // ldr x28, [x0, x27]
    if ((word & 0xdf80001f) == 0xd280001b) {  // movz or movk x27
      slot.value |= half_word;
    } else if ((word & 0x9f00001f) == 0x9000001b) {  // adrp x27
      slot.value = PageOf(word, address + at);
    } else if ((word & 0xffc003ff) == 0xf940037b) {  // ldr x27, [x27, #offset]
      slot = {slot.value + Bits(word, 10, 12) * 8, true};
    } else if (word != 0xd503201f) {  // nop
      break;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::uint64_t> FindLabelsOffset(Machine machine, std::string_view code) {
  auto offsets = machine == Machine::kX86 ? X86StoreOffsets(code) : Arm64StoreOffsets(code);
  std::erase_if(offsets, [](std::uint64_t offset) {
    return offset < kMinLabelsOffset || offset > kMaxLabelsOffset;
  });
  return offsets.size() == 1 ? std::optional(*offsets.begin()) : std::nullopt;
}

std::optional<GoroutineSlot> FindGoroutineSlot(Machine machine, std::string_view code,
                                               std::uint64_t address) {
  return machine == Machine::kX86 ? X86Slot(code, address) : Arm64Slot(code, address);
}

std::vector<GoReference> FindReferences(Machine machine, std::string_view code,
                                        std::uint64_t address) {
  return machine == Machine::kX86 ? X86References(code, address) : Arm64References(code, address);
}

}  // namespace pilotlight::symbols
