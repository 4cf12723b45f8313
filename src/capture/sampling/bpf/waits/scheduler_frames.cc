#include "capture/sampling/bpf/waits/scheduler_frames.h"

#include <span>

namespace pilotlight {
namespace {

// arm64 signs return addresses in their top bits.
std::uint64_t WithoutSignature(std::uint64_t address) { return address | ~0ULL << 48; }

}  // namespace

std::vector<std::uint64_t> KernelFramesOf(const BlockedRecord& record) {
  std::span<const __u64> given(record.frames, record.kernel_frames);
  std::vector<std::uint64_t> frames;
  std::size_t confirmed = 0;
  for (const std::uint64_t address : record.walked_frames) {
    if (address == 0 || given.empty()) break;
    frames.push_back(WithoutSignature(address));
    if (frames.back() != given.front()) continue;
    given = given.subspan(1);
    confirmed = frames.size();
  }
  frames.resize(confirmed);
  frames.insert(frames.end(), given.begin(), given.end());
  return frames;
}

void DropProbedFrame(std::uint64_t return_address, std::vector<std::uint64_t>& frames) {
  if (frames.empty()) return;
  frames.front() = WithoutSignature(return_address);
  // A walk by frame pointers skips the caller there, and one by ORC does not.
  if (frames.size() > 1 && frames[0] == frames[1]) frames.erase(frames.begin());
}

}  // namespace pilotlight
