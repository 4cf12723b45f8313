#include "capture/sampling/bpf/usercopy_deadlock.h"

#include <gtest/gtest.h>

namespace pilotlight {
namespace {

bool IsPast(std::string_view release, std::string_view origin = "") {
  return IsPastUsercopyDeadlock(ParseKernelVersion(release, origin));
}

TEST(UsercopyDeadlock, OnlyALateVersionProvesAKernelSafe) {
  for (const char* release : {"5.14.0-427.el9", "6.1.35", "6.2.16", "6.3.9-arch1"}) {
    EXPECT_FALSE(IsPast(release)) << release;
  }
  for (const char* release : {"6.1.36", "6.3.10", "6.4.0", "6.12.5+bpo", "7.0.0"}) {
    EXPECT_TRUE(IsPast(release)) << release;
  }
}

TEST(UsercopyDeadlock, FindsTheUpstreamVersionBehindADistributions) {
  EXPECT_TRUE(IsPast("6.1.0-28-amd64", "#1 SMP Debian 6.1.119-1 (2024-11-22)"));
  EXPECT_FALSE(IsPast("6.1.0-9-amd64", "#1 SMP Debian 6.1.27-1 (2023-05-08)"));
  EXPECT_FALSE(IsPast("6.2.0-39-generic", "Ubuntu 6.2.0-39.40-generic 6.2.16"));
}

TEST(UsercopyDeadlock, TheKernelsFunctionsTellTheFaultAndTheFix) {
  const std::string base =
      "ffffffff81000100 T copy_from_user_nofault\nffffffff81000900 T nmi_uaccess_okay\n";
  const std::string hardened = "ffffffff81000a00 T __check_object_size\n";
  const std::string exposed = "ffffffff81000b00 T find_vmap_area\n";
  const auto unfixed = [](std::uint64_t, std::uint64_t) { return false; };
  const auto fixed = [](std::uint64_t instruction, std::uint64_t function) {
    return instruction == 0xffffffff81000131 && function == 0xffffffff81000900;
  };
  EXPECT_TRUE(HasUsercopyDeadlock(base + hardened + exposed, unfixed));
  EXPECT_FALSE(HasUsercopyDeadlock(base + hardened + exposed, fixed));
  EXPECT_FALSE(HasUsercopyDeadlock(base + exposed, unfixed));
  EXPECT_FALSE(
      HasUsercopyDeadlock(base + hardened + "ffffffff81000b00 t find_vmap_area\n", unfixed));
  EXPECT_TRUE(HasUsercopyDeadlock("", fixed));
}

}  // namespace
}  // namespace pilotlight
