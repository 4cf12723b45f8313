#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "capture/batch/batch_builder.h"
#include "capture/probes/kernel_tables.h"
#include "capture/process/code_files.h"
#include "capture/process/process_table.h"
#include "capture/runtimes/weaver.h"

namespace pilotlight {

// Finishes the walks that the kernel could not. A sample that needs a table which is still being
// read waits here, with the mappings it was taken under.
class SampleResolver {
 public:
  // `tables` may be null. Past `waiting_budget` bytes, the oldest walk ends where it has got to.
  SampleResolver(ProcessTable& processes, CodeFiles& files, KernelTables* tables, Weaver& weaver,
                 BatchBuilder& batch, std::uint64_t waiting_budget);

  // Finds a sample's process. Call it in time order with the events given to the process table.
  WalkedSample Place(RawSample raw, Instant now);
  void Add(WalkedSample sample, Instant now);

  // Puts every finished sample into the batch.
  void Flush();

  // Goes on with the waiting samples, after more tables have been read.
  void Resume(Instant now);
  // Ends every waiting walk where it has got to.
  void Abandon();
  bool idle() const { return waiting_.empty(); }

 private:
  struct Waiting {
    WalkedSample sample;
    std::size_t bytes = 0;
  };

  bool Finish(WalkedSample& sample, Instant now);
  bool Walk(WalkedSample& sample, Instant now);
  bool IsLoading(const Space::Mapping& mapping, const WalkedSample& sample, Instant now);
  void AbandonOldest();

  ProcessTable& processes_;
  CodeFiles& files_;
  KernelTables* tables_;
  Weaver& weaver_;
  BatchBuilder& batch_;
  std::uint64_t waiting_budget_;
  std::vector<WalkedSample> finished_;
  std::deque<Waiting> waiting_;
  std::uint64_t waiting_bytes_ = 0;
};

}  // namespace pilotlight
