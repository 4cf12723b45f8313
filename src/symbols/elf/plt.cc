#include "symbols/elf/plt.h"

#include <array>

#include "symbols/elf/reading.h"

namespace pilotlight::symbols {
namespace {

using namespace std::string_view_literals;

enum class Effect { kNone, kPadding, kPush, kPushLinkMap, kJump, kJumpThroughSlot };

struct X86Form {
  std::string_view opcode;
  std::size_t size;
  Effect effect;
};

constexpr std::array kX86Forms = {
    X86Form{"\xf3\x0f\x1e\xfa", 4, Effect::kNone},         // endbr64
    X86Form{"\x41\xbb", 6, Effect::kNone},                 // mov $index, %r11d
    X86Form{"\x41\x53", 2, Effect::kPush},                 // push %r11
    X86Form{"h", 5, Effect::kPush},                        // push $index
    X86Form{"\xff\x35", 6, Effect::kPushLinkMap},          // push slot(%rip)
    X86Form{"\xff\x25", 6, Effect::kJumpThroughSlot},      // jmp *slot(%rip)
    X86Form{"\xf2\xff\x25", 7, Effect::kJumpThroughSlot},  // bnd jmp *slot(%rip)
    X86Form{"\xe9", 5, Effect::kJump},                     // jmp header
    X86Form{"\xf2\xe9", 6, Effect::kJump},                 // bnd jmp header
    X86Form{"\x90", 1, Effect::kPadding},
    X86Form{"\xcc", 1, Effect::kPadding},
    X86Form{"\x66\x90", 2, Effect::kPadding},
    X86Form{"\x0f\x1f\x00"sv, 3, Effect::kPadding},
    X86Form{"\x0f\x1f\x40", 4, Effect::kPadding},
    X86Form{"\x0f\x1f\x44", 5, Effect::kPadding},
    X86Form{"\x66\x0f\x1f\x44", 6, Effect::kPadding},
};

const X86Form* MatchX86(std::string_view code) {
  const auto* form = std::ranges::find_if(
      kX86Forms, [&](const X86Form& candidate) { return code.starts_with(candidate.opcode); });
  return form != kX86Forms.end() && form->size <= code.size() ? form : nullptr;
}

// The stub at the start of `code`; its range is empty if there is none.
PltStub DecodeX86(std::string_view code, std::uint64_t start) {
  PltStub stub{.range = {start, start}, .depths = {{start, 0}}};
  for (std::size_t size = 0; const X86Form* form = MatchX86(code.substr(size));) {
    if (form->effect == Effect::kPadding) break;
    size += form->size;
    // The header is entered with the entry's index pushed, unless it pushes that itself (mold).
    if (form->effect == Effect::kPushLinkMap && stub.depths.size() == 1) stub.depths[0].bytes = 8;
    if (form->effect == Effect::kPush || form->effect == Effect::kPushLinkMap) {
      stub.depths.push_back({start + size, stub.depths.back().bytes + 8});
    }
    if (form->effect == Effect::kJumpThroughSlot) {
      stub.got_slot = start + size + ValueAt<std::int32_t>(code, size - 4);
      stub.range.end = start + size;
      // Until it is bound, the slot of a classic entry leads to the push that follows.
      if (!code.substr(size).starts_with('h')) break;
    }
    if (form->effect == Effect::kJump) {
      stub.range.end = start + size;
      break;
    }
  }
  return stub;
}

PltStub DecodeArm64(std::string_view code, std::uint64_t start) {
  constexpr std::uint32_t kPushPair = 0xa9bf7bf0;  // stp x16, x30, [sp, #-16]!
  constexpr std::uint32_t kJump = 0xd61f0220;      // br x17
  constexpr std::uint32_t kNop = 0xd503201f;
  PltStub stub{.range = {start, start}, .depths = {{start, 0}}};
  for (std::uint64_t at = start; stub.range.empty(); at += 4) {
    const auto word = ValueAt<std::uint32_t>(code, at - start);
    const bool is_hint = (word & 0xfffff01f) == kNop && word != kNop;  // bti, autia1716
    const bool is_add = (word & 0xffc003ff) == 0x91000210;             // add x16, x16, #offset
    if (word == kPushPair) {
      stub.depths.push_back({at + 4, 16});
    } else if ((word & 0x9f00001f) == 0x90000010) {  // adrp x16, page
      const std::uint64_t pages = SignExtend((word >> 3 & 0x1ffffc) | (word >> 29 & 3), 21);
      stub.got_slot = (at & ~std::uint64_t{0xfff}) + (pages << 12);
    } else if ((word & 0xffc003ff) == 0xf9400211) {  // ldr x17, [x16, #offset]
      stub.got_slot += (word >> 10 & 0xfff) * 8;
    } else if (word == kJump) {
      stub.range.end = at + 4;
    } else if (!is_hint && !is_add) {
      break;
    }
  }
  return stub;
}

void DecodeSection(const Section& section, Machine machine, std::vector<PltStub>& stubs) {
  const bool is_x86 = machine == Machine::kX86;
  const std::size_t alignment = is_x86 ? 8 : 4;
  for (std::size_t offset = 0; offset < section.bytes.size();) {
    PltStub stub = (is_x86 ? DecodeX86 : DecodeArm64)(section.bytes.substr(offset),
                                                      section.range.start + offset);
    offset += std::max(alignment, (stub.range.size() + alignment - 1) / alignment * alignment);
    if (!stub.range.empty()) stubs.push_back(std::move(stub));
  }
}

}  // namespace

std::vector<PltStub> FindPltStubs(const ElfFile& file) {
  std::vector<PltStub> stubs;
  for (const Section& section : file.sections()) {
    const bool is_plt = section.name.starts_with(".plt") || section.name == ".iplt";
    if (is_plt && section.is_code() && file.machine()) {
      DecodeSection(section, *file.machine(), stubs);
    }
  }
  return stubs;
}

}  // namespace pilotlight::symbols
