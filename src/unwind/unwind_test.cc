#include <map>
#include <random>

#include "base/testing/support.h"
#include "unwind/address_space.h"
#include "unwind/table.h"
#include "unwind/walker.h"

namespace pilotlight {
namespace {

constexpr UnwindRule FrameOf(int size) {
  return {
      .cfa_offset = size, .return_offset = -8, .kind = kUnwindOffset, .cfa_register = kRegisterSp};
}

TEST(UnwindTable, AnswersOnlyInsideFunctions) {
  TableBuilder builder;
  builder.AddFunction({0x200}, {0x210}, {{{{0x200}, FrameOf(8)}, {{0x204}, FrameOf(32)}}});
  builder.AddFunction({0x100}, {0x120}, {{{{0x100}, FrameOf(16)}}});
  builder.AddFunction({0x110}, {0x130}, {{{{0x110}, FrameOf(64)}}});  // Overlaps a better one.
  const std::string bytes = std::move(builder).Finish();
  const UnwindTable table = Must(UnwindTable::View(bytes));
  EXPECT_EQ(table.RuleAt({0x11f}), FrameOf(16));
  EXPECT_EQ(table.RuleAt({0x204}), FrameOf(32));
  EXPECT_EQ(table.FunctionStart({0x20f}), ElfAddress{0x200});
  for (const std::uint64_t outside : {0xff, 0x120, 0x210}) {
    EXPECT_EQ(table.RuleAt({outside}).kind, kUnwindNone);
    EXPECT_FALSE(table.FunctionStart({outside}));
  }
  EXPECT_FALSE(UnwindTable::View(std::string_view(bytes).substr(0, bytes.size() - 1)));
}

// Three frames: 0x1000 was called from 0x2000, which was called from the root at 0x3000.
class Walk : public testing::Test {
 protected:
  Walk() {
    state.registers[kRegisterSp] = 0x8000;
    BeginFrameAt(&state, 0x1000);
  }

  WalkEnd Run(std::size_t copied_words = 6, bool truncated = false) {
    StackCopy copy;
    copy.Append({0x8000}, {reinterpret_cast<const char*>(words.data()), copied_words * 8});
    copy.truncated = truncated;
    return WalkStack(state, copy, [this](RuntimeAddress at) { return code[at.value]; }, frames);
  }

  static constexpr auto kCode = RuleAnswer::Kind::kCode;
  std::vector<std::uint64_t> words{0, 0x2001, 0, 0, 0, 0x3001};
  std::map<std::uint64_t, RuleAnswer> code{{0x1000, {kCode, FrameOf(16)}},
                                           {0x2000, {kCode, FrameOf(32)}},
                                           {0x3000, {kCode, {.kind = kUnwindRoot}}}};
  UnwindState state{};
  std::vector<RuntimeAddress> frames;
};

TEST_F(Walk, PausesForATableAndGoesOnToTheRoot) {
  code[0x2000].kind = RuleAnswer::Kind::kNotYet;
  EXPECT_EQ(Run(), WalkEnd::kPaused);
  code[0x2000].kind = kCode;
  EXPECT_EQ(Run(), WalkEnd::kRoot);
  EXPECT_EQ(frames, (std::vector<RuntimeAddress>{{0x1000}, {0x2000}, {0x3000}}));
}

TEST_F(Walk, SaysThatTheCopyWasTooShort) { EXPECT_EQ(Run(4, true), WalkEnd::kStackTooLarge); }

TEST_F(Walk, SaysThatTheStackWasUnreadable) { EXPECT_EQ(Run(4), WalkEnd::kUnreadableStack); }

TEST_F(Walk, KeepsNoFrameThatIsNotCode) {
  words[5] = 0xdead;
  EXPECT_EQ(Run(), WalkEnd::kNoUnwindInfo);
  EXPECT_EQ(frames.size(), 2U);
}

TEST_F(Walk, UsesTheFramePointerOnlyIfItPointsIntoTheStack) {
  code[0x1000].rule = {};
  const UnwindState start = state;
  state.fp = 0x42;
  EXPECT_EQ(Run(), WalkEnd::kNoUnwindInfo);
  state = start;
  state.fp = 0x8000;
  EXPECT_EQ(Run(), WalkEnd::kRoot);
}

TEST(AddressSpace, AgreesWithAMapOfEveryAddress) {
  std::mt19937 random(1);
  AddressSpace<int> space;
  std::map<std::uint64_t, std::pair<int, std::uint64_t>> model;  // The file, and the offset in it.
  for (int round = 1; round < 500; ++round) {
    const std::uint64_t start = random() % 100;
    const std::uint64_t end = start + 1 + random() % 12;
    const int file = 1 + static_cast<int>(random() % 2);
    const std::uint64_t shift = random() % 2;
    bool displaced = false;
    for (std::uint64_t at = start; at < end; ++at) {
      displaced |= model.contains(at) && model[at] != std::pair(file, at + shift);
      model[at] = {file, at + shift};
    }
    ASSERT_EQ(space.Map({{start}, {end}, {start + shift}, file}, round), displaced);
    for (std::uint64_t at = 0; at < 120; ++at) {
      const auto* found = space.Find({at});
      ASSERT_EQ(found != nullptr, model.contains(at));
      if (found == nullptr) continue;
      ASSERT_EQ(std::pair(found->file, found->ToFileOffset({at}).value), model[at]);
    }
  }
}

}  // namespace
}  // namespace pilotlight
