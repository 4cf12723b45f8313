#pragma once

#include <deque>
#include <functional>
#include <map>
#include <random>

#include "capture/batch/heap/allocation_stacks.h"
#include "capture/batch/heap/python_pools.h"
#include "capture/sampling/allocator_source.h"

namespace pilotlight {

// Finds which Python functions make the small objects that pile up in a running process.
//
// Probes cannot tell. An optimised build has its allocator inlined in hundreds of places, and a
// dict that one function allocates is reused by the next without the allocator's knowing. So the
// pools say how much each size of block has grown by, and watchpoints say whose that is: one is put
// on a free block of a size that grows, and whoever starts the last object there, the one that
// stays, gets a vote.
class PythonObjects {
 public:
  // Finishes a sample's stack, so that it has its Python frames.
  using Unwind = std::function<void(const AttributedSample&)>;

  // Without `writes`, the growth is reported under no function.
  PythonObjects(std::shared_ptr<Process> process, WriteSource* writes, Unwind unwind);

  void AddWrite(const AttributedSample& sample);
  // Returns when it is next due.
  Instant Maintain(Instant now);

  // What the pools have grown by since they were first counted.
  std::vector<AllocationStacks::LiveTotal> SumByStack(Instant now) const;
  double growth() const;
  Duration cost() const { return cost_; }

 private:
  // A block that somebody has filled, and that has stayed as it is since.
  struct Vote {
    AttributedSample sample;
    std::uint64_t block = 0;
    std::size_t size_class = 0;
    std::uint64_t fingerprint = 0;
  };
  // How the votes of one stack have fared.
  struct Record {
    int cast = 0;
    int lapsed = 0;
    int audits = 0;
    int failed_audits = 0;
    Duration longest_life{};  // Of those that lapsed.
  };
  struct SizeClass {
    std::size_t offset = 16;  // Of the word to watch in a block.
    std::size_t depth = 32;   // How far along the free blocks it is worth waiting for.
  };
  struct Watch {
    std::uint64_t block = 0;  // Zero if it is off.
    std::size_t size_class = 0;
    std::size_t offset = 0;
    bool is_audit = false;
    Instant since;
    std::uint64_t writes = 0;  // As counted by the kernel, and when that last changed.
    Instant last_change;
    std::uint64_t received = 0;
    std::uint64_t value = 0;
    std::optional<AttributedSample> last_write;
    std::optional<AttributedSample> last_birth;  // Where a reference count began.
  };

  void TakeCensus(Instant now);
  void RecheckVotes(Instant now);
  void Lapse(const Vote& vote, Instant now);
  bool Conclude(Watch& watch, Instant now);
  bool ConcludeAudit(const Watch& watch, Instant now);
  Watch ChooseFreeBlock();
  Watch ChooseAudit();
  bool Counts(const Vote& vote, Instant now) const;

  std::shared_ptr<Process> process_;
  WriteSource* writes_;
  Unwind unwind_;
  LiveMemory memory_;
  PythonPools pools_{memory_};

  std::deque<PythonPools::Census> recent_;
  std::optional<PythonPools::Census> baseline_;
  PythonPools::Census growth_{};
  Instant next_census_;

  std::array<SizeClass, PythonPools::kSizeClasses> classes_;
  std::array<Watch, WriteSource::kWatchpoints> watches_;
  std::vector<Vote> votes_;
  std::map<std::uint64_t, Record> records_;  // By the digest of a stack.
  Duration cost_{};
  Duration allowance_{};
  Instant last_call_ = Monotonic::now();
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace pilotlight
