#include <gtest/gtest.h>

#include "runtimes/dotnet/assembly.h"
#include "runtimes/dotnet/unwind_info.h"
#include "runtimes/testing/flat_memory.h"
#include "unwind/state.h"

namespace pilotlight::dotnet {
namespace {

using namespace std::string_literals;

TEST(DotNet, NamesWhatTheCompilerMadeAfterItsSource) {
  EXPECT_EQ(SourceName("List`1"), "List");
  EXPECT_EQ(SourceName("<Fetch>d__12"), "Fetch");
  EXPECT_EQ(SourceName("<>c__DisplayClass3_0"), "");
  EXPECT_EQ(SourceName("<Sort>b__9_1"), "Sort.lambda1");
  EXPECT_EQ(SourceName("<Main>g__Retry|0_0"), "Main.Retry");
  EXPECT_EQ(SourceName("<<<Main>$>b__0_2>d"), "Main.lambda2");
  EXPECT_EQ(SourceName("<<Main>g__Retry|0_0>d"), "Main.Retry");
}

TEST(DotNet, ReadsCompressedIntegers) {
  const std::string bytes = "\x03\xae\x57\xc0\x00\x40\x00\x06\x7b\x80\x01"s;
  std::string_view blob = bytes;
  for (const std::uint32_t expected : {3, 0x2e57, 0x4000}) EXPECT_EQ(TakeUnsigned(blob), expected);
  for (const int expected : {3, -3, -8192, 0}) EXPECT_EQ(TakeSigned(blob), expected);
}

TEST(DotNet, UnwindsFromEachInstruction) {
  // push rbp; push r15; sub rsp, 24; nop; add rsp, 24; pop r15; pop rbp; ret
  const FlatMemory memory("\x55\x41\x57\x48\x83\xec\x18\x90\x48\x83\xc4\x18\x41\x5f\x5d\xc3"s +
                          "\x01\x07\x03\x00\x07\x22\x03\xf0\x01\x50"s);
  const std::map<int, int> frame_sizes{{0, 8},  {1, 16},  {3, 24},  {7, 48},
                                       {8, 48}, {12, 24}, {14, 16}, {15, 8}};
  for (const auto& [address, size] : frame_sizes) {
    const UnwindRule rule = RuleAt(memory, 0, {0, 16, 16}, address, /*is_interrupted=*/true);
    EXPECT_EQ(rule.cfa_register, kRegisterSp);
    EXPECT_EQ(rule.cfa_offset, size) << address;
    EXPECT_EQ(rule.fp_offset, size == 8 ? 0 : -16) << address;
  }
}

}  // namespace
}  // namespace pilotlight::dotnet
