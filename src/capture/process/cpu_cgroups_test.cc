#include "capture/process/cpu_cgroups.h"

#include <filesystem>
#include <fstream>

#include "base/testing/support.h"

namespace pilotlight {
namespace {

class CpuCgroupsTest : public testing::Test {
 protected:
  void Set(const std::string& cgroup, std::string_view quota, int used, int throttled) {
    const std::string directory = mount_.path() + cgroup;
    std::filesystem::create_directories(directory);
    std::ofstream(directory + "/cpu.max") << quota << " 100000\n";
    std::ofstream(directory + "/cpu.stat")
        << fmt::format("usage_usec {}\nnr_throttled 1\nthrottled_usec {}\n", used, throttled);
  }
  Duration Take(const std::string& cgroup) {
    const auto taken = cgroups_.TakeThrottling(mount_.path() + cgroup, now_ += 5s);
    return taken ? taken->time : 0s;
  }

  TempDir mount_;
  CpuCgroups cgroups_{fmt::format("1 1 0:1 / {} rw - cgroup2 none rw", mount_.path())};
  Instant now_ = Monotonic::now();
};

TEST_F(CpuCgroupsTest, ASharedLimitHoldsBackOnlyThoseThatRun) {
  for (int round = 0; round < 4; ++round) {
    Set("/pod", "50000", round, round * 700);
    Set("/pod/sandbox", "max", 9, 0);
    Set("/pod/app", "max", round, 0);
    EXPECT_EQ(Take("/pod/sandbox"), 0s);
    EXPECT_EQ(Take("/pod/app"), round < 2 ? 0us : 700us);
  }
}

TEST_F(CpuCgroupsTest, OfTwoEqualLimitsTheOneThatHoldsLongerCounts) {
  for (int round = 0; round < 4; ++round) {
    Set("/all", "900000", round, round * 900);
    Set("/all/pod", "50000", round, round * 700);
    Set("/all/pod/early", "50000", round, round * 100);
    Set("/all/pod/late", "50000", round, round * 800);
    EXPECT_EQ(Take("/all/pod/early"), round < 2 ? 0us : 700us);
    EXPECT_EQ(Take("/all/pod/late"), round < 1 ? 0us : 800us);
  }
}

}  // namespace
}  // namespace pilotlight
