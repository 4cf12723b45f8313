#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "capture/batch/heap/snapshot.h"
#include "capture/model/allocation.h"
#include "capture/unwinding/attributed_sample.h"

namespace pilotlight {

// The one frame of live blocks whose stacks we never got: older than the capture, or lost.
inline constexpr std::string_view kUnobservedAllocation = "[allocation not observed]";
AttributedSample UnobservedAllocation(const std::shared_ptr<Process>& process);

// Equal for finished stacks with the same frames, which may be separate objects.
std::uint64_t StackDigest(const RawStack& stack);

// Where sampled blocks were allocated. A process shares this with its forks, which inherit them.
class AllocationStacks {
 public:
  // What the live blocks of one stack stand for.
  struct LiveTotal {
    AttributedSample sample;  // Without its type, value and time.
    Value bytes;
    Value objects;
  };

  bool Knows(std::uint64_t id) const { return origins_.contains(id); }
  // `sample` has an allocation. Its walk may still be under way.
  void Remember(const AttributedSample& sample);

  // Says that these were live at `time`.
  void MarkLive(const HeapSnapshot& snapshot, Instant time);
  // Drops those that were neither allocated nor seen live since `time`.
  void ForgetBefore(Instant time);
  std::size_t size() const { return origins_.size(); }

  // Sums a snapshot of `process` by stack. `min_kept` is the lowest Allocation::kept so far.
  std::vector<LiveTotal> SumByStack(const HeapSnapshot& snapshot,
                                    const std::shared_ptr<Process>& process,
                                    std::uint32_t min_kept);

 private:
  struct Origin {
    Allocation allocation;
    std::shared_ptr<RawStack> stack;
    // As it was then: the code may have been unloaded since.
    std::shared_ptr<const Space> space;
    std::uint64_t space_version = 0;
    ThreadName thread_name;
    Instant last_seen;
  };

  static void CatchUp(Origin& origin, const Process& process);

  std::unordered_map<std::uint64_t, Origin> origins_;  // By id.
};

}  // namespace pilotlight
