// The parts of capture that need no kernel.

#include <algorithm>

#include "base/proc_fs.h"
#include "base/testing/support.h"
#include "capture/batch/batch_writer.h"
#include "capture/budget/governor.h"
#include "capture/process/identity.h"
#include "capture/process/process_table.h"
#include "capture/sampling/bpf/threshold.h"
#include "profile/measures.h"
#include "runtimes/process_runtimes.h"

namespace pilotlight {
namespace {

// Words as /proc separates them.
std::string WithNuls(std::string text) {
  std::ranges::replace(text, '|', '\0');
  return text;
}

TEST(Identity, FindsContainersUnderEveryRuntimesNaming) {
  const std::string id(64, 'a');
  for (const std::string& path :
       {"0::/system.slice/docker-" + id + ".scope", "4:memory:/docker/" + id,
        "0::/kubepods.slice/kubepods-pod12_34.slice/cri-containerd-" + id + ".scope",
        "0::/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:" + id,
        "3:cpu:/kubepods/burstable/pod1234/" + id + "/child"}) {
    const Identity identity = Identity::Parse({}, path + "\n");
    EXPECT_EQ(identity.container, id) << path;
    EXPECT_EQ(identity.ServiceName("exe"), "exe") << path;
  }
}

TEST(Identity, FindsThePodUnderEitherDriver) {
  const std::string id(64, 'a');
  const std::string dashed = "0b5e7c1a-1111-4222-8333-444455556666";
  const std::string slice = "kubepods-besteffort-pod0b5e7c1a_1111_4222_8333_444455556666.slice";
  for (const std::string& path :
       {fmt::format("4:cpu:/kubepods/burstable/pod{}/{}", dashed, id),
        fmt::format("0::/kubepods/pod{}/crio-{}", dashed, id),
        fmt::format("0::/kubepods.slice/{}/cri-containerd-{}.scope", slice, id),
        fmt::format("0::/system.slice/containerd.service/{}:cri-containerd:{}", slice, id)}) {
    const Identity identity = Identity::Parse({}, path + "\n");
    EXPECT_EQ(identity.pod_uid, dashed) << path;
    EXPECT_EQ(identity.container, id) << path;
  }
}

TEST(Identity, IsNamedAfterNeitherItsRuntimeNorItsClient) {
  const auto name = [](const std::string& cgroups) {
    return std::string(Identity::Parse({}, cgroups).ServiceName("exe"));
  };
  const std::string container = "/docker/" + std::string(64, 'a');
  EXPECT_EQ(name("1:name=systemd:" + container + "\n0::/system.slice/containerd.service\n"), "exe");
  EXPECT_EQ(name("0::" + container + "/system.slice/cron.service\n"), "cron");
  EXPECT_EQ(name("0::/system.slice/sshd@7-10.0.0.1:22-203.0.113.9:5122.service\n"), "sshd");
  EXPECT_EQ(name("0::/system.slice/postgresql@15-main.service\n"), "postgresql@15-main");
}

TEST(Identity, PrefersTheDeclaredNameToSystemds) {
  constexpr std::string_view kCgroup = "0::/system.slice/nginx.service\n";
  EXPECT_EQ(Identity::Parse({}, kCgroup).ServiceName("exe"), "nginx");
  EXPECT_EQ(Identity::Parse(Launch::Parse(WithNuls("A=b|OTEL_SERVICE_NAME=edge|")), kCgroup)
                .ServiceName("exe"),
            "edge");
  EXPECT_EQ(Identity::Parse({}, "0::/user.slice/user@1000.service/a.scope\n").ServiceName("exe"),
            "exe");
}

TEST(ProcessTable, ReleasesAProcessWhoseIdIsReused) {
  constexpr int kId = 1 << 30;  // No real process has it.
  const auto worker = Must(SymbolWorker::Start({}));
  CodeFiles files(*worker, 0);
  // By the child of a process that is not followed, or by a thread of one that is.
  for (const auto& [pid, parent] : {std::pair(kId, kId + 2), std::pair(kId + 1, kId + 1)}) {
    std::vector<int> ended;
    ProcessTable processes(files, [&](const Process& process) {
      if (process.ended) ended.push_back(process.pid);
    });
    processes.Add(kId);
    processes.Add(kId + 1);
    processes.Apply(
        {.kind = ProcessEvent::Kind::kFork, .pid = pid, .tid = kId, .parent_pid = parent});
    EXPECT_EQ(ended, std::vector{kId});
    EXPECT_FALSE(processes.all().contains(kId));
  }
}

TEST(ProcessRuntimes, LeavesNoEntryInTheKernel) {
  struct Kernel final : RuntimeServices {
    void Publish(std::uint64_t key, const RuntimeLayouts* layouts) override {
      if (layouts == nullptr) keys.erase(key);
      if (layouts != nullptr) keys.insert(key);
    }
    void DrainSoon() override {}
    std::set<std::uint64_t> keys;
  } kernel;
  ProcessRuntimes runtimes(1, kernel);
  runtimes.BeginSample(1, 7);
  runtimes.WatchOwnLocks();
  runtimes.BeginSample(1, 8);  // An exec whose record was lost.
  EXPECT_EQ(kernel.keys, std::set<std::uint64_t>{8});
  runtimes.Close();
  runtimes.WatchOwnLocks();  // For a sample that was still waiting.
  EXPECT_TRUE(kernel.keys.empty());
}

TEST(BatchWriter, SaysWhySamplesWereLost) {
  struct FailingSink final : Sink {
    Result<> Write(const Batch& /*batch*/) override { return FailErrno(cause, "cannot write"); }
    Result<> AddNames(const Names& /*names*/) override { return {}; }
    int cause = 0;
  } sink;
  const auto worker = Must(SymbolWorker::Start({}));
  BatchWriter writer(*worker, sink, /*outlive_errors=*/true);
  BatchBuilder batch({*KnownType("cpu")}, {}, Monotonic::now());
  const auto process = std::make_shared<Process>(1);
  for (const auto& [cause, reason] : {std::pair(ENOSPC, "disk_full"), {EIO, "write_failed"}}) {
    sink.cause = cause;
    batch.Add({{.type = "cpu", .value = Value::Sampled(1), .stack = std::make_shared<RawStack>()},
               process,
               process->space});
    const std::array<LabelText, 2> earlier{{{"type", "disk"}, {"reason", "buffer_full"}}};
    batch.AddMeasure(measures::kLostSamples, 5, earlier);
    writer.Write(batch.Take(Monotonic::now()));
    Must(writer.Finish());
    EXPECT_EQ(writer.TakeLost(), (LostSamples{{{"cpu", reason}, 1}, {{"disk", "buffer_full"}, 5}}));
  }
}

TEST(ProcFs, ReadsOnlyExecutableMappings) {
  const auto mappings = ParseCodeMappings(
      "1000-2000 r--p 00000000 fe:00 7   /opt/my app\n"
      "2000-3000 r-xp 00001000 fe:00 7   /opt/my app (deleted)\n"
      "5000-6000 rwxp 00000000 00:00 0 \n");
  ASSERT_EQ(mappings.size(), 2U);
  EXPECT_EQ(mappings[0].path, "/opt/my app");
  EXPECT_EQ(mappings[0].offset.value, 0x1000U);
  EXPECT_EQ(mappings[1].inode.number, 0U);
  EXPECT_EQ(ParseCpuList("0-2,8\n"), (std::vector{0, 1, 2, 8}));
}

TEST(Governor, ForgivesABurstButNotASteadyExcess) {
  Governor governor(0.01);
  EXPECT_EQ(governor.Update(500ms, 10s, 5s), 1);
  // From here on, sampling at the full rate would cost 4% of the machine.
  const auto run = [&](Duration full_cost) {
    for (int batch = 0; batch < 30; ++batch) {
      governor.Update(std::chrono::duration_cast<Duration>(full_cost * governor.share()), 10s, 5s);
    }
  };
  run(400ms);
  EXPECT_NEAR(governor.share(), 0.24, 0.03);
  run(10ms);
  EXPECT_EQ(governor.share(), 1);
}

TEST(Governor, KeepsTheRateThroughRestartsHoweverDear) {
  Governor governor(0.01);
  for (int batch = 0; batch < 40; ++batch) {
    EXPECT_EQ(governor.Update(batch % 10 < 4 ? 900ms : 40ms, 10s, 5s), 1);
  }
}

TEST(Governor, EndsASlightExcessAfterItsGracePeriod) {
  Governor governor(0.01, 60s);
  for (int batch = 0; batch < 6; ++batch) EXPECT_EQ(governor.Update(110ms, 10s, 10s), 1);
  EXPECT_LT(governor.Update(110ms, 10s, 10s), 1);
}

TEST(Governor, AllowsBurstsOnlyWithinItsGracePeriod) {
  Governor governor(0.01, 60s);
  for (int batch = 0; batch < 6; ++batch) EXPECT_TRUE(governor.AllowBurst(10s));
  EXPECT_FALSE(governor.AllowBurst(10s));
  for (int batch = 0; batch < 2; ++batch) governor.Update(10ms, 10s, 10s);
  EXPECT_TRUE(governor.AllowBurst(10s));
}

TEST(Governor, KeepsOnlyItsReservedPartBesideLargeFixedCosts) {
  Governor governor(0.01, 15s, 0.25);
  for (int round = 0; round < 50; ++round) {
    governor.Update(std::chrono::duration_cast<Duration>(100ms * governor.share()), 10s, 5s, 95ms);
  }
  EXPECT_NEAR(governor.share(), 0.24, 0.03);
}

TEST(Governor, MakesRoomForFixedCostsButKeepsSampling) {
  const auto settled_share = [](Duration fixed) {
    Governor governor(0.01);
    for (int batch = 0; batch < 200; ++batch) {
      governor.Update(std::chrono::duration_cast<Duration>(90ms * governor.share()), 10s, 5s,
                      fixed);
    }
    return governor.share();
  };
  EXPECT_EQ(settled_share(5ms), 1);
  EXPECT_NEAR(settled_share(30ms), 0.7, 0.01);
  EXPECT_NEAR(settled_share(900ms), 0.5, 0.01);
}

TEST(Threshold, RisesUnderAFloodAndComesBackDown) {
  __u64 shared = 0;
  Instant now;
  Threshold threshold(shared, 1000, 100, now);
  for (int sample = 0; sample < 10'000; ++sample) threshold.Observe(10, 1000);
  threshold.Adjust(now += 1s);
  EXPECT_EQ(shared, 128'000U);
  for (int quiet = 0; quiet < 4; ++quiet) threshold.Adjust(now += 1s);
  EXPECT_EQ(shared, 1000U);
}

}  // namespace
}  // namespace pilotlight
