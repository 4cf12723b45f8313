#include "capture/budget/capture_health.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <ctime>

#include "base/testing/support.h"

#include "base/proc_fs.h"
#include "profile/measures.h"

namespace pilotlight {
namespace {

struct FakeSource final : EventSource, SampleBuffer {
  FakeSource() : EventSource({}) {}
  std::vector<int> descriptors() const override { return {}; }
  void Drain(std::vector<RawSample>& /*samples*/) override {}
  void TakeLost(CountsByType& /*lost*/) override {}
  void SetRate(double share) override { rate = share; }
  Duration kernel_time() const override { return time_in_kernel; }

  double rate = 1;
  Duration time_in_kernel{};
};

// A process that uses this much CPU time once it is continued.
int StartStoppedServer(Duration work) {
  const int pid = fork();
  if (pid == 0) {
    raise(SIGSTOP);
    const std::clock_t end = std::clock() + work * CLOCKS_PER_SEC / 1s;
    while (std::clock() < end) continue;
    _exit(0);
  }
  waitpid(pid, nullptr, WUNTRACED);
  return pid;
}

// The shares of its rate and its pace that capture keeps, multiplied, after an hour in which it may
// spend 100 ms.
double RateAfter(Duration sampling, Duration serving, int interrupts = 0) {
  const int server = StartStoppedServer(serving);
  CaptureOptions options;
  options.overhead_budget = ToSeconds(100ms) / ToSeconds(1h * std::ssize(OnlineCpus()));
  options.companion_pids = {server};
  const auto source = std::make_shared<FakeSource>();
  Sampler sampler{{source}, {source}};
  const auto worker = Must(SymbolWorker::Start({}));
  BatchBuilder batch({}, {}, Monotonic::now());
  CaptureHealth health(options, sampler, *worker, std::nullopt, []() -> Duration { return 20us; });

  while (interrupts-- > 0) health.CountInterrupt();
  source->time_in_kernel = sampling;
  kill(server, SIGCONT);
  siginfo_t ended{};
  waitid(P_PID, server, &ended, WEXITED | WNOWAIT);  // Its clock lasts until it is reaped.
  health.Report(Monotonic::now(), 1h, {}, batch);
  waitpid(server, nullptr, 0);
  EXPECT_TRUE(source->rate == 1 || health.pace() == 0.25);
  return source->rate * health.pace();
}

TEST(CaptureHealth, ChargesSamplingForStoringButNotForQueries) {
  EXPECT_EQ(RateAfter(60ms, 0ms), 1);
  EXPECT_LT(RateAfter(60ms, 60ms), 1);
  EXPECT_EQ(RateAfter(10ms, 200ms), 1);
}

TEST(CaptureHealth, ChargesSamplingForItsInterrupts) {
  EXPECT_EQ(RateAfter(40ms, 0ms, 1'000), 1);
  EXPECT_LT(RateAfter(40ms, 0ms, 4'000), 1);
}

TEST(CaptureHealth, SeesTheKernelsInterruptsAsGapsInTheClock) {
  perf_event_attr clock{
      .type = PERF_TYPE_SOFTWARE, .size = sizeof clock, .config = PERF_COUNT_SW_CPU_CLOCK};
  clock.disabled = clock.exclude_kernel = 1;
  if (!UniqueFd(static_cast<int>(syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0)))) {
    GTEST_SKIP() << "the kernel grants no perf events";
  }
  EXPECT_GT(TimeAnInterrupt(), 0ns);
}

TEST(CaptureHealth, StoresTheInterruptsAsOverhead) {
  const auto source = std::make_shared<FakeSource>();
  Sampler sampler{{source}, {source}};
  const auto worker = Must(SymbolWorker::Start({}));
  BatchBuilder builder({}, {}, Monotonic::now());
  CaptureHealth health({}, sampler, *worker, std::nullopt, []() -> Duration { return 1min; });
  for (int interrupt = 0; interrupt < 3; ++interrupt) health.CountInterrupt();
  health.Report(Monotonic::now(), 1h, {}, builder);

  const Batch batch = builder.Take(Monotonic::now()).batch;
  const auto overhead = std::ranges::find_if(batch.samples, [&](const Sample& sample) {
    return batch.types[sample.type].name == measures::kOverhead;
  });
  ASSERT_NE(overhead, batch.samples.end());
  EXPECT_NEAR(static_cast<double>(overhead->value.sum), 180e9, 5e9);
}

}  // namespace
}  // namespace pilotlight
