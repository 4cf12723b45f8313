#include "capture/sampling/bpf/waits/scheduler_frames.h"

#include <gmock/gmock.h>

namespace pilotlight {
namespace {

using Frames = std::vector<std::uint64_t>;

enum : std::uint64_t {
  kSchedule = 0xffff'8000'0000'1000,
  kBitWait,
  kWaitOnBit,
  kRead,
  kEntry,
  kFinishSwitch,
  kGarbage,
};

Frames Merged(const Frames& given, const Frames& walked) {
  BlockedRecord record{.kernel_frames = static_cast<__u32>(given.size())};
  std::ranges::copy(given, record.frames);
  std::ranges::copy(walked, record.walked_frames);
  return KernelFramesOf(record);
}

TEST(SchedulerFrames, ArePutBackBelowAndBetweenTheKernels) {
  EXPECT_EQ(Merged({kBitWait, kRead, kEntry}, {kSchedule, kBitWait, kWaitOnBit, kRead}),
            (Frames{kSchedule, kBitWait, kWaitOnBit, kRead, kEntry}));
}

TEST(SchedulerFrames, AreLeftOutUnlessTheWalkMeetsTheKernels) {
  EXPECT_EQ(Merged({kRead, kEntry}, {kSchedule, kGarbage}), (Frames{kRead, kEntry}));
  EXPECT_EQ(Merged({kRead, kEntry}, {kSchedule, kRead, kGarbage}),
            (Frames{kSchedule, kRead, kEntry}));
  EXPECT_EQ(Merged({}, {kSchedule}), Frames{});
}

TEST(SchedulerFrames, LoseTheirSignatures) {
  EXPECT_EQ(Merged({kRead}, {kSchedule ^ 0x1aULL << 48, kRead ^ 0x2bULL << 48}),
            (Frames{kSchedule, kRead}));
}

TEST(SchedulerFrames, StartInTheCallerOfTheProbedFunction) {
  for (Frames frames : {Frames{kFinishSwitch, kRead}, Frames{kFinishSwitch, kSchedule, kRead}}) {
    DropProbedFrame(kSchedule, frames);
    EXPECT_EQ(frames, (Frames{kSchedule, kRead}));
  }
}

}  // namespace
}  // namespace pilotlight
