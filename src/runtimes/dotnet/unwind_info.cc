#include "runtimes/dotnet/unwind_info.h"

#include <array>
#include <optional>

#include "base/bytes.h"
#include "unwind/state.h"

namespace pilotlight::dotnet {
namespace {

constexpr int kRbx = 3, kRbp = 5;  // As instructions number them.

// Takes a frame apart, from the stack pointer up.
class Popper {
 public:
  void Free(std::int64_t bytes) { size_ += bytes; }
  void Pop(int number) {
    if (number == kRbp) fp_ = size_;
    if (number == kRbx) bx_ = size_;
    size_ += 8;
  }
  // The stack pointer may have moved since the frame pointer was set, this far above it.
  void StartFromFp(std::int64_t above) {
    base_ = kRegisterFp;
    size_ = -above;
  }

  UnwindRule Return() const {
    const std::int64_t cfa = size_ + 8;
    if (cfa != static_cast<std::int32_t>(cfa)) return {};
    const auto slot = [cfa](std::optional<std::int64_t> at) {
      return static_cast<std::int16_t>(at ? *at - cfa : 0);
    };
    return {.cfa_offset = static_cast<std::int32_t>(cfa),
            .return_offset = -8,
            .fp_offset = slot(fp_),
            .bx_offset = slot(bx_),
            .kind = kUnwindOffset,
            .cfa_register = base_};
  }

 private:
  std::int64_t size_ = 0;
  std::optional<std::int64_t> fp_, bx_;
  std::uint8_t base_ = kRegisterSp;
};

// An epilogue is described by its own instructions: pops, and then a return or a tail call.
std::optional<UnwindRule> RuleInEpilogue(const ProcessMemory& memory, std::uint64_t address,
                                         std::uint64_t begin, std::uint64_t end) {
  std::array<char, 24> bytes{};
  memory.ReadSome(address, bytes);
  ByteReader code({bytes.data(), bytes.size()});
  Popper popper;
  while (code.ok()) {
    auto opcode = code.Fixed<std::uint8_t>();
    const std::uint8_t prefix =
        opcode >> 4 == 4 ? std::exchange(opcode, code.Fixed<std::uint8_t>()) : 0;
    if (opcode >> 3 == 0x58 >> 3) {
      popper.Pop(opcode % 8 + prefix % 2 * 8);
      continue;
    }
    bool leaves = opcode == 0xc3;
    if (opcode == 0xe9) {
      const auto distance = code.Fixed<std::int32_t>();
      const std::uint64_t target = address + bytes.size() - code.rest().size() + distance;
      leaves = target <= begin || target >= end;
    } else if (opcode == 0xff) {
      // Without REX.W, a jump through a register is a switch's.
      const auto operand = code.Fixed<std::uint8_t>();
      leaves = operand == 0x25 || (prefix >= 0x48 && operand / 8 % 8 == 4);
    }
    return leaves ? std::optional(popper.Return()) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

UnwindRule RuleOfLeaf() { return Popper().Return(); }

UnwindRule RuleAt(const ProcessMemory& memory, std::uint64_t base, const Function& function,
                  std::uint64_t address, bool is_interrupted) {
  enum : std::uint8_t {
    kPush = 0,
    kAllocateLarge = 1,
    kAllocateSmall = 2,
    kSetFp = 3,
    kSetFpLarge = 11,
    kChained = 0x20
  };
  struct Header {
    std::uint8_t flags, prologue_size, slots, frame;
  };
  const auto header = memory.Read<Header>(base + function.unwind_info);
  if (!header || header->flags % 8 != 1 || (header->flags & kChained) != 0) return {};
  const std::uint64_t done = address - base - function.begin + (is_interrupted ? 0 : 1);
  if (is_interrupted) {
    const auto rule = RuleInEpilogue(memory, address, base + function.begin, base + function.end);
    if (rule) return *rule;
  }
  const auto bytes =
      memory.Bytes(base + function.unwind_info + sizeof *header, 2UL * header->slots);
  if (!bytes) return {};
  // They list the prologue's steps from last to first, each with the offset at which it is done.
  Popper popper;
  for (ByteReader codes(*bytes); !codes.rest().empty();) {
    const bool is_done = codes.Fixed<std::uint8_t>() <= done;
    const auto code = codes.Fixed<std::uint8_t>();
    const int operand = code >> 4;
    Popper after = popper;
    switch (code & 15) {
      case kPush:
        after.Pop(operand);
        break;
      case kAllocateSmall:
        after.Free(8L * (operand + 1));
        break;
      case kAllocateLarge:
        after.Free(operand == 0 ? 8L * codes.Fixed<std::uint16_t>() : codes.Fixed<std::uint32_t>());
        break;
      case kSetFp:
        after.StartFromFp(16L * (header->frame >> 4));
        break;
      case kSetFpLarge:
        after.StartFromFp(16L * codes.Fixed<std::uint32_t>());
        break;
      default:
        return {};
    }
    if (is_done) popper = after;
  }
  return popper.Return();
}

}  // namespace pilotlight::dotnet
