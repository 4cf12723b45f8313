#include <array>
#include <cstring>

#include "runtimes/hotspot/instructions.h"

namespace pilotlight::hotspot {
namespace {

struct Encoding {
  std::uint32_t mask, bits;
  bool operator()(std::uint32_t instruction) const { return (instruction & mask) == bits; }
};

constexpr Encoding kGrow{0xff8003ff, 0xd10003ff};       // sub sp, sp, n
constexpr Encoding kShrink{0xff8003ff, 0x910003ff};     // add sp, sp, n
constexpr Encoding kSave{0xffc07fff, 0xa9007bfd};       // stp x29, x30, [sp, n]
constexpr Encoding kRestore{0xffc07fff, 0xa9407bfd};    // ldp x29, x30, [sp, n]
constexpr Encoding kPush{~0U, 0xa9bf7bfd};              // stp x29, x30, [sp, -16]!
constexpr Encoding kPop{~0U, 0xa8c17bfd};               // ldp x29, x30, [sp], 16
constexpr Encoding kSetFp{~0U, 0x910003fd};             // mov x29, sp
constexpr Encoding kFindProbe{0xffc003fe, 0xd14003e8};  // sub x8 or x9, sp, n << 12
constexpr Encoding kProbe{0xffffffdf, 0xf900011f};      // str xzr, [x8 or x9]
constexpr Encoding kPollOnReturn{~0U, 0xeb2863ff};      // cmp sp, x8
constexpr Encoding kIsReturn{0xfffffc1f, 0xd65f0000};
constexpr Encoding kJumpToRegister{0xfffffc1f, 0xd61f0000};
constexpr Encoding kIsJump{0xfc000000, 0x14000000};
constexpr Encoding kIsBranch{0xff000010, 0x54000000};
constexpr Encoding kBranchOnZero{0x7e000000, 0x34000000};
constexpr Encoding kBranchOnBit{0x7e000000, 0x36000000};
constexpr Encoding kLoadReason{0xffe0001f, 0x12800001};  // movn w1, n

std::uint32_t WordAt(std::string_view code, std::size_t offset) {
  std::uint32_t word = 0;
  if (offset < code.size()) code.copy(reinterpret_cast<char*>(&word), sizeof word, offset);
  return word;
}

// The signed count of instructions in so many bits, from `lowest` on, as bytes.
std::int64_t Distance(std::uint32_t instruction, int lowest, int bits) {
  return 4L * (static_cast<std::int32_t>(instruction << (32 - lowest - bits)) >> (32 - bits));
}

}  // namespace

FrameShape arm64::ShapeAt(std::string_view before, std::string_view after) {
  using enum FrameShape;
  const std::uint32_t last = WordAt(before, before.size() - 4);
  const std::uint32_t earlier = WordAt(before, before.size() - 8);
  const std::uint32_t next = WordAt(after, 0);
  const std::uint32_t later = WordAt(after, 4);
  if (kSave(next) || kRestore(last)) return kUnsaved;
  if (kPop(next) || kPush(last) || (kPush(earlier) && kSetFp(last) && kGrow(next))) return kPushed;
  const bool begins = (kFindProbe(next) && kProbe(later)) || (kFindProbe(last) && kProbe(next)) ||
                      kPush(next) || (kGrow(next) && kSave(later));
  const bool has_ended = kPop(last) || (kRestore(earlier) && kShrink(last)) ||
                         kPollOnReturn(next) || kPollOnReturn(last) || kIsReturn(next);
  return begins || has_ended ? kAbsent : kBuilt;
}

std::optional<symbols::Instruction> arm64::Decode(std::string_view code, std::uint64_t address) {
  using enum symbols::Instruction::Flow;
  const std::uint32_t word = WordAt(code, 0);
  if (word == 0) return std::nullopt;
  if (kIsReturn(word) || kJumpToRegister(word)) return {{.size = 4, .flow = kReturn}};
  if (kIsJump(word)) return {{.size = 4, .flow = kJump, .target = address + Distance(word, 0, 26)}};
  if (!kIsBranch(word) && !kBranchOnZero(word) && !kBranchOnBit(word)) return {{.size = 4}};
  return {{.size = 4,
           .flow = kBranch,
           .target = address + Distance(word, 5, kBranchOnBit(word) ? 14 : 19)}};
}

bool arm64::LoadsTrapReason(std::string_view code) { return kLoadReason(WordAt(code, 0)); }

}  // namespace pilotlight::hotspot
