#pragma once

// Two ways to see the memory of a process that does not have our library.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/monotonic.h"
#include "base/result.h"
#include "capture/model/allocation.h"
#include "capture/options.h"
#include "symbols/allocator_sites.h"
#include "symbols/code_mapping.h"

namespace pilotlight {

// The share of its time that each of them may take from a process.
inline constexpr double kProbeBudget = 0.1;

// They slow a program, so they are only for a recording of given processes that names one of the
// kHeapTypes, and never for a capture that is meant to run on, come what may.
inline bool MayProbeAllocators(const CaptureOptions& options) {
  return options.target.kind == Target::Kind::kProcesses && !options.outlive_sink_errors &&
         options.allow_bpf &&
         std::ranges::find_first_of(options.types, kHeapTypes) != options.types.end();
}

// Probes on a process's allocator. Its samples have the type kSampleType and an `allocation`.
class AllocatorSource {
 public:
  static constexpr std::string_view kSampleType = "probed block";

  struct Site : AllocatorSite {
    std::shared_ptr<const OpenBinary> binary;
    FileOffset offset;
  };

  struct LiveBlock {
    std::uint64_t id = 0;  // Of its sample.
    std::uint64_t address = 0;
  };

  struct Status {
    Duration cost{};        // What the probes have taken from the process.
    Duration sampled{};     // For how long its allocations were sampled.
    double busy_share = 0;  // Of that time, how much the probes took.
    // When frees last ceased to be seen, to keep to the budget. Zero if they never did.
    Instant last_pause;
    std::optional<Error> error;
  };

  virtual ~AllocatorSource() = default;

  // Fails if too many processes are probed already.
  virtual Result<> ProbeAllocator(int pid, std::vector<Site> sites) = 0;
  virtual void ReleaseAllocator(int pid) = 0;
  virtual Status AllocatorStatus(int pid) const = 0;
  // The sampled blocks that have not been seen freed, in the order of their ids.
  virtual std::vector<LiveBlock> LiveBlocks() = 0;
};

// Hardware watchpoints on words of a process. Each write gives a sample of the type kSampleType,
// whose `allocation` has the word's address as its id, what was written as its size, and as its
// interval how many writes there have been.
class WriteSource {
 public:
  static constexpr std::string_view kSampleType = "watched write";
  static constexpr std::size_t kWatchpoints = 4;
  static constexpr std::uint64_t kMaxWrites = 3000;  // Later ones give no samples.

  virtual ~WriteSource() = default;

  virtual Result<> OpenWatchpoints(int pid) = 0;
  virtual void CloseWatchpoints(int pid) = 0;
  // Moves one, or with zero turns it off.
  virtual void Watch(int pid, std::size_t watchpoint, std::uint64_t address) = 0;
  // Since it was moved.
  virtual std::uint64_t Writes(int pid, std::size_t watchpoint) const = 0;
};

}  // namespace pilotlight
