#include "symbols/go/go_instructions.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace pilotlight::symbols {
namespace {

using namespace std::string_view_literals;

std::string Arm64(const std::vector<std::uint32_t>& words) {
  return {reinterpret_cast<const char*>(words.data()), 4 * words.size()};
}

std::optional<GoroutineSlot> Arm64SlotAfter(std::vector<std::uint32_t> words) {
  words.insert(words.begin(), 0xd53bd040);  // mrs x0, tpidr_el0
  words.push_back(0xf87b681c);              // ldr x28, [x0, x27]
  return FindGoroutineSlot(Machine::kArm64, Arm64(words), 0x8000);
}

TEST(GoInstructions, FindsTheSameReferencesOnBothMachines) {
  using enum GoReference::Kind;
  const std::vector<GoReference> expected{
      {kLoad, 0xd010}, {kLoad, 0xd018}, {kTake, 0xd020}, {kStoreField, 0x98}, {kCall, 0x8100}};
  // mov 0x5009(%rip), %rcx; mov 0x500a(%rip), %rdx; lea 0x500b(%rip), %rax;
  // mov %rbx, 0x98(%rax); call .+0xe4
  const auto x86 =
      "\x48\x8b\x0d\x09\x50\x00\x00\x48\x8b\x15\x0a\x50\x00\x00\x48\x8d\x05\x0b\x50\x00\x00"
      "\x48\x89\x98\x98\x00\x00\x00\xe8\xdf\x00\x00\x00"sv;
  EXPECT_EQ(FindReferences(Machine::kX86, x86, 0x8000), expected);
  // adrp x27, .+0x5000; ldp x1, x2, [x27, #16]; adrp x0, .+0x5000; add x0, x0, #32; nop;
  // str x1, [x0, #0x98]; bl .+0xe8
  const std::string arm64 =
      Arm64({0xb000003b, 0xa9410b61, 0xb0000020, 0x91008000, 0xd503201f, 0xf9004c01, 0x9400003a});
  EXPECT_EQ(FindReferences(Machine::kArm64, arm64, 0x8000), expected);
}

TEST(GoInstructions, FindsTheSlotInEachWayOfLinkingOnX86) {
  const auto slot = [](auto code) { return FindGoroutineSlot(Machine::kX86, code, 0x1000); };
  // mov %fs:-24, %rax
  EXPECT_EQ(slot("\x64\x48\x8b\x04\x25\xe8\xff\xff\xff"sv), GoroutineSlot{-24UL});
  // mov $-8, %rcx; mov %fs:(%rcx), %rax
  EXPECT_EQ(slot("\x48\xc7\xc1\xf8\xff\xff\xff\x64\x48\x8b\x01"sv), GoroutineSlot{-8UL});
  // mov 0x100(%rip), %rcx; mov %fs:(%rcx), %rax
  EXPECT_EQ(slot("\x48\x8b\x0d\x00\x01\x00\x00\x64\x48\x8b\x01"sv), (GoroutineSlot{0x1107, true}));
  EXPECT_EQ(slot("\x64\x48\x8b\x01"sv), std::nullopt);
}

TEST(GoInstructions, FindsTheSlotInEachWayOfLinkingOnArm64) {
  // mov x27, #16
  EXPECT_EQ(Arm64SlotAfter({0xd280021b}), GoroutineSlot{16});
  // movz x27, #1, lsl 16; movk x27, #16
  EXPECT_EQ(Arm64SlotAfter({0xd2a0003b, 0xf280021b}), GoroutineSlot{0x10010});
  // adrp x27, .+0x5000; ldr x27, [x27, #16]
  EXPECT_EQ(Arm64SlotAfter({0xb000003b, 0xf9400b7b}), (GoroutineSlot{0xd010, true}));
  // mov x3, x30
  EXPECT_EQ(Arm64SlotAfter({0xaa1e03e3}), std::nullopt);
}

TEST(GoInstructions, TakesTheLabelsOffsetOnlyIfThereIsJustOne) {
  // str x28, [sp, #16]; str x0, [x1, #0x160]; and then str x0, [x1, #0x168]
  EXPECT_EQ(FindLabelsOffset(Machine::kArm64, Arm64({0xf9000bfc, 0xf900b020})), 0x160);
  EXPECT_EQ(FindLabelsOffset(Machine::kArm64, Arm64({0xf900b020, 0xf900b420})), std::nullopt);
  // mov %rax, (%r11); mov %rax, 0x168(%r14)
  EXPECT_EQ(FindLabelsOffset(Machine::kX86, "\x49\x89\x03\x49\x89\x86\x68\x01\x00\x00"sv), 0x168);
  EXPECT_EQ(FindLabelsOffset(Machine::kX86, ""), std::nullopt);
}

}  // namespace
}  // namespace pilotlight::symbols
