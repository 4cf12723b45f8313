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
