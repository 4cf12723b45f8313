// The encodings are those of the Arm Architecture Reference Manual, chapter C4.

#include "symbols/arm64/instruction.h"

#include "symbols/frames/registers.h"

namespace pilotlight::symbols {
namespace {

using Flow = Arm64Instruction::Flow;

std::uint32_t Bits(std::uint32_t word, int first, int count) {
  return word >> first & ((1U << count) - 1);
}

std::int32_t SignedBits(std::uint32_t word, int first, int count) {
  return static_cast<std::int32_t>(word << (32 - first - count)) >> (32 - count);
}

std::optional<Arm64Instruction> DecodeBranch(std::uint32_t word) {
  if ((word & 0x7c000000) == 0x14000000) {  // b, bl
    return {{Bits(word, 31, 1) != 0 ? Flow::kCall : Flow::kJump, SignedBits(word, 0, 26)}};
  }
  if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {  // b.cond, cbz
    return {{Flow::kBranch, SignedBits(word, 5, 19)}};
  }
  if ((word & 0x7e000000) == 0x36000000) return {{Flow::kBranch, SignedBits(word, 5, 14)}};  // tbz
  if (word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff) return {{Flow::kReturn}};
  if ((word & 0xfe000000) == 0xd6000000) {  // br, blr
    return {{Bits(word, 21, 3) == 1 ? Flow::kCall : Flow::kJump}};
  }
  if ((word & 0xffe0001f) == 0xd4200000 || word >> 16 == 0) return {{Flow::kTrap}};  // brk, udf
  return std::nullopt;
}

// Of a load or store whose base is the stack pointer.
std::optional<Arm64Instruction> DecodeStackAccess(std::uint32_t word) {
  enum { kPostIndex = 1, kPreIndex = 3 };
  if (Bits(word, 5, 5) != kArm64Sp) return std::nullopt;
  const bool is_pair = (word & 0x3a000000) == 0x28000000;
  const bool is_vector = Bits(word, 26, 1) != 0;
  const std::uint32_t size = Bits(word, 30, 2);
  std::int32_t offset = 0;
  std::uint32_t mode = 0;
  if (is_pair) {
    offset = SignedBits(word, 15, 7) * (4 << (is_vector ? size : size / 2));
    mode = Bits(word, 23, 2);
  } else if ((word & 0x3b200000) == 0x38000000) {
    offset = SignedBits(word, 12, 9);
    mode = Bits(word, 10, 2);
  } else if ((word & 0x3b000000) == 0x39000000) {
    offset = static_cast<std::int32_t>(Bits(word, 10, 12) << size);
  } else {
    return std::nullopt;
  }
  Arm64Instruction access{.growth = mode == kPostIndex || mode == kPreIndex ? -offset : 0,
                          .is_store = Bits(word, 22, 1) == 0};
  if (is_vector || size != (is_pair ? 2 : 3)) return access;
  const auto note = [&](std::uint32_t number, std::int32_t slot) {
    if (number == kArm64Fp) access.fp_slot = slot;
    if (number == kArm64Link) access.link_slot = slot;
  };
  const std::int32_t slot = mode == kPostIndex ? 0 : offset;
  note(Bits(word, 0, 5), slot);
  if (is_pair) note(Bits(word, 10, 5), slot + 8);
  return access;
}

}  // namespace

Arm64Instruction Arm64Instruction::Decode(std::uint32_t word) {
  if (const auto branch = DecodeBranch(word)) return *branch;
  if (const auto access = DecodeStackAccess(word)) return *access;
  if ((word & 0xbf8003ff) == 0x910003ff) {  // add or sub sp, sp, #N
    const auto amount = static_cast<std::int32_t>(Bits(word, 10, 12) << 12 * Bits(word, 22, 1));
    return {.growth = Bits(word, 30, 1) != 0 ? amount : -amount};
  }
  // Only in these forms of add, sub and the logical operations is register 31 the stack pointer.
  const bool may_set_sp = (word & 0x3f800000) == 0x11000000 || (word & 0x3f200000) == 0x0b200000 ||
                          ((word & 0x1f800000) == 0x12000000 && Bits(word, 29, 2) != 3);
  return {.loses_sp = may_set_sp && Bits(word, 0, 5) == kArm64Sp};
}

}  // namespace pilotlight::symbols
