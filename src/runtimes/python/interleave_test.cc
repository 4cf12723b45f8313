#include "runtimes/python/interleave.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace pilotlight::python {
namespace {

// Both stacks have a letter for each frame, innermost first. Python's calls end with '|'. Among the
// native frames, E is the evaluation loop and G is in greenlet's library. A cut shows as '~'.
std::string Woven(std::string_view frames, std::string_view letters, Cut cut = Cut::kWhole,
                  bool too_deep = false) {
  PythonStack python{.too_deep = too_deep};
  std::uint32_t call = 0;
  for (const char letter : frames) {
    const ManagedFrame frame{"", {{std::string(1, letter)}}};
    python.frames.push_back(
        {call, letter == '|' ? nullptr : std::make_shared<ManagedFrame>(frame)});
    call += letter == '|';
  }
  NativeStack native{static_cast<std::uint32_t>(letters.size()), cut};
  for (std::uint32_t depth = 0; depth < native.size; ++depth) {
    if (letters[depth] == 'E') native.loops.push_back(depth);
    if (letters[depth] == 'G') native.greenlets.push_back(depth);
  }
  std::vector<Placement> placements;
  const std::optional<Cut> end = Interleave(python, native, placements);
  if (!end) return placements.empty() ? "no fit" : "left placements behind";

  std::string merged;
  for (std::uint32_t depth = 0; depth <= native.size; ++depth) {
    for (const Placement& placed : placements) {
      if (placed.depth == depth && placed.frame) merged += placed.frame->lines.front().function;
    }
    if (std::ranges::count(placements, depth, &Placement::depth) == 0) {
      merged += letters.substr(depth, 1);
    }
  }
  return *end == Cut::kWhole ? merged : merged + '~';
}

TEST(PythonInterleave, EachCallOfTheLoopGivesWayToItsFrames) {
  EXPECT_EQ(Woven("ab|c|", "1E2E3"), "1ab2c3");
  EXPECT_EQ(Woven("|c|", "E2E3"), "2c3");
  EXPECT_EQ(Woven("", "123"), "123");
}

TEST(PythonInterleave, TheInnermostCallMayHaveNoFrameYet) {
  EXPECT_EQ(Woven("ab|c|", "E1E2E3"), "1ab2c3");
}

TEST(PythonInterleave, StacksThatDisagreeAreNotGuessedAt) {
  EXPECT_EQ(Woven("a|b|", "1E2"), "no fit");
  EXPECT_EQ(Woven("a|", "E1E2E"), "no fit");
  EXPECT_EQ(Woven("", "1E2"), "no fit");
  EXPECT_EQ(Woven("a|b|c", "1E2", Cut::kWhole, /*too_deep=*/true), "no fit");
}

TEST(PythonInterleave, PythonGoesOnWhereTheNativeWalkWasCut) {
  EXPECT_EQ(Woven("a|bc|d|", "1E2", Cut::kNoUnwindInfo), "1a2bcd~");
}

TEST(PythonInterleave, NativeFramesEndWherePythonsWereCut) {
  EXPECT_EQ(Woven("a|bc", "1E2E3E4", Cut::kWhole, /*too_deep=*/true), "1a2bc~");
}

TEST(PythonInterleave, AGreenletEndsWhereItWasStarted) {
  EXPECT_EQ(Woven("ab|", "1E2G3E4"), "1ab2G");
  EXPECT_EQ(Woven("ab|", "G1E2G3", Cut::kUnreadableStack), "G1ab2G");
}

}  // namespace
}  // namespace pilotlight::python
