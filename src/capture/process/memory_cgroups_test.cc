#include "capture/process/memory_cgroups.h"

#include <filesystem>
#include <fstream>

#include "base/testing/support.h"

namespace pilotlight {
namespace {

constexpr std::string_view kHybrid =
    "46 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
    "40 36 0:36 /docker/ab /sys/fs/cgroup/memory rw shared:9 - cgroup cgroup rw,memory\n";

TEST(MemoryCgroups, FindsTheDirectoryBelowWhatIsMounted) {
  const MemoryCgroups cgroups(kHybrid);
  EXPECT_EQ(cgroups.DirectoryOf("5:cpu:/x\n4:memory:/docker/ab/api\n0::/y\n"),
            "/sys/fs/cgroup/memory/api");
  EXPECT_EQ(cgroups.DirectoryOf("4:memory:/docker/ab\n"), "/sys/fs/cgroup/memory");
  EXPECT_EQ(cgroups.DirectoryOf("4:memory:/docker/abc\n"), "");
  EXPECT_EQ(MemoryCgroups("1 1 0:1 / /c rw - cgroup2 none rw").DirectoryOf("0::/../other"), "");
  EXPECT_EQ(MemoryCgroups("nonsense").DirectoryOf("0::/"), "");
}

TEST(MemoryCgroups, TakesTheLimitWithTheLeastRoomAndLeavesOutCaches) {
  const TempDir mount;
  const auto write = [&](const std::string& cgroup, const char* limit, const char* current) {
    const std::string directory = mount.path() + cgroup;
    std::filesystem::create_directories(directory);
    std::ofstream(directory + "/memory.max") << limit << '\n';
    std::ofstream(directory + "/memory.current") << current << '\n';
    std::ofstream(directory + "/memory.stat") << "anon 1\ninactive_file 60\nactive_file 40\n";
  };
  write("/pod", "1000", "1000");
  write("/pod/api", "500", "300");
  write("/pod/api/worker", "max", "300");
  write("/free", "max", "300");
  MemoryCgroups cgroups(fmt::format("1 1 0:1 / {} rw - cgroup2 none rw", mount.path()));
  const Instant now = Monotonic::now();
  const auto limit = cgroups.LimitOf(cgroups.DirectoryOf("0::/pod/api/worker\n"), now);
  ASSERT_TRUE(limit);
  EXPECT_EQ(limit->bytes, 1000);
  EXPECT_EQ(limit->used, 900);
  EXPECT_FALSE(cgroups.LimitOf(cgroups.DirectoryOf("0::/free\n"), now));
}

}  // namespace
}  // namespace pilotlight
