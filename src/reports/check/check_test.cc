#include "profile/measures.h"
#include "reports/check/report.h"
#include "reports/testing/run.h"

namespace pilotlight {
namespace {

class CheckTest : public testing::Test {
 protected:
  void Captured(StackId stack, int count) { data_.Cpu(stack, count, 0s, {{"source", "capture"}}); }
  void Measure(std::string_view name, Duration total) {
    data_.Add(name, "", Value::Exact(total.count()));
  }
  StackId Under(FrameId leaf) {
    return data_.StackOf({data_.Native("/bin/app", "_start"), data_.Native("/lib/libc.so.6", ""),
                          data_.Native("/bin/app", "main"), leaf});
  }
  StackId Good() { return Under(data_.Native("/bin/app", "work")); }

  // The only warning must be of this kind, and mention `part`.
  void ExpectWarning(std::string_view kind, std::string_view part) {
    const Check check = ResultOf<CheckReport>(data_);
    ASSERT_EQ(check.warnings.size(), 1);
    EXPECT_EQ(check.warnings[0].kind, kind);
    EXPECT_TRUE(check.warnings[0].message.contains(part)) << check.warnings[0].message;
  }

  Scenario data_{10s};
};

TEST_F(CheckTest, IsQuietOnAGoodProfile) {
  Captured(Good(), 990);
  Measure(measures::kElapsed, 10s);
  Measure(measures::kKernelCpu, 10s);
  Measure(measures::kOverhead, 100ms);
  Measure(measures::kMachineTime, 20s);
  const Check check = ResultOf<CheckReport>(data_);
  EXPECT_TRUE(check.warnings.empty());
  EXPECT_DOUBLE_EQ(check.overhead_share, 0.005);
  EXPECT_DOUBLE_EQ(check.quality.named_share, 0.75);
}

TEST_F(CheckTest, FewSamples) {
  Captured(Good(), 50);
  ExpectWarning("few_samples", "50 samples");
}

TEST_F(CheckTest, MostlyAsleep) {
  Captured(Good(), 300);
  Measure(measures::kElapsed, 10s);
  ExpectWarning("off_cpu", "70.0%");
}

TEST_F(CheckTest, JudgesAVersionByTheTimeThatItLived) {
  const Scenario::Labels old{{"source", "capture"}, {"service_name", "app"}, {"version", "1"}};
  data_.Cpu(Good(), 90, 0s, old).Cpu(Good(), 90, 1s, old);
  data_.Add("offcpu", Good(), Value::Exact(1), 2s, old, 1s);
  EXPECT_NEAR(ResultOf<CheckReport>(data_, {{"where", R"({version="1"})"}}).running_share, 0.6,
              1e-9);
}

TEST_F(CheckTest, ManySamplesThatAFewOutweigh) {
  Captured(Good(), 5000);
  data_.Add("cpu", Good(), Value::Sampled(10'000'000'000), 0s, {{"source", "capture"}});
  ExpectWarning("few_samples", "5,001 are only as good as 36");
}

TEST_F(CheckTest, StrippedBinaryThatOnlyCallsTheCLibrary) {
  Captured(Good(), 700);
  Captured(data_.StackOf({data_.Native("/bin/bare", "", 0x10, "f00d"),
                          data_.Native("/lib/libc.so.6", "memset")}),
           300);
  ExpectWarning("missing_symbols", "/bin/bare (build id f00d)");
}

TEST_F(CheckTest, CutStacks) {
  Captured(Good(), 900);
  Captured(data_.StackOf({data_.Native("/lib/libasm.so", "fast")}, Cut::kNoUnwindInfo), 100);
  ExpectWarning("cut_stacks", "libasm.so (no unwind info)");
}

TEST_F(CheckTest, ShallowStacksOfAnotherTool) {
  data_.Cpu(data_.StackOf({data_.Native("/bin/app", "work")}), 900).Cpu(Good(), 100);
  ExpectWarning("shallow_stacks", "90.0%");
}

TEST_F(CheckTest, LostSamples) {
  Captured(Good(), 900);
  data_.Add(measures::kLostSamples, "", Value::Exact(100), 0s, {{"type", "cpu"}});
  ExpectWarning("lost_samples", "10.0%");
}

TEST_F(CheckTest, LostSamplesNameTheirCause) {
  Captured(Good(), 900);
  data_.Add(measures::kLostSamples, "", Value::Exact(10), 0s, {{"type", "cpu"}});
  data_.Add(measures::kLostSamples, "", Value::Exact(90), 0s,
            {{"type", "cpu"}, {"reason", "disk_full"}});
  ExpectWarning("lost_samples", "the disk was full");
}

TEST_F(CheckTest, Thinning) {
  Captured(Good(), 900);
  Measure(measures::kThinnedTime, 4s);
  ExpectWarning("thinned", "4s");
}

TEST_F(CheckTest, Overhead) {
  Captured(Good(), 900);
  Measure(measures::kOverhead, 2s);
  Measure(measures::kMachineTime, 20s);
  ExpectWarning("overhead", "10.0%");
}

TEST_F(CheckTest, DisagreementWithTheKernel) {
  Captured(Good(), 600);
  Measure(measures::kKernelCpu, 10s);
  ExpectWarning("cpu_mismatch", "kernel counted 10s");
}

TEST_F(CheckTest, CommonRoutineAtTheTop) {
  data_.Cpu("main;load;memcpy", 600).Cpu("main;work", 400);
  ExpectWarning("common_routine", "for load");
}

TEST_F(CheckTest, AsksForScriptsFramesAndNotForAnInterpretersSymbols) {
  const FrameId script = data_.dictionary().AddNamedFrame("price", FrameKind::kManaged);
  Captured(data_.StackOf({script, data_.Native("/usr/bin/python3.11", "")}), 1000);
  Captured(data_.StackOf({data_.Native("/usr/lib/libruby-3.1.so.3.1", "")}), 1000);
  ExpectWarning("no_script_frames", "50.0% is spent in the Ruby runtime");
  EXPECT_TRUE(Must(QueryCheck(data_.querier(), {})).unnamed.empty());
}

TEST_F(CheckTest, GivesNoAllClearForAHeapThatWasNotWatched) {
  data_.Cpu("main;work", 1000, 0s, {{"service_name", "shop"}});
  data_.Add("heap", "main;keep", Value::Exact(1), 0s, {{"service_name", "other"}}, 1s);
  const Selection heap = Selection{"heap"}.With(Matcher::Equal("service_name", "shop"));
  const Check check = Must(QueryCheck(data_.querier(), heap));
  ASSERT_EQ(check.warnings.size(), 1);
  EXPECT_TRUE(check.warnings[0].remedy.contains("not watched")) << check.warnings[0].remedy;
  EXPECT_TRUE(check.warnings[0].remedy.contains("record -t heap -p PID"));
}

}  // namespace
}  // namespace pilotlight
