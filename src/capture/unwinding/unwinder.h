#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "capture/process/code_files.h"
#include "capture/process/process_table.h"
#include "capture/unwinding/kernel_tables.h"
#include "capture/unwinding/stack_merger.h"

namespace pilotlight {

// Finishes unwinding the stacks that the kernel could not, and has runtimes add their frames. A
// sample that needs a table which is still being built waits here, with the mappings that it was
// taken under.
class Unwinder {
 public:
  // Takes each sample whose stack is complete.
  using Output = std::function<void(const AttributedSample&)>;

  // `tables` may be null. Past `waiting_budget` bytes, the oldest walk ends where it has got to.
  Unwinder(ProcessTable& processes, CodeFiles& files, KernelTables* tables, StackMerger& merger,
           Output output, std::uint64_t waiting_budget);

  // Finds a sample's process. Call it in time order with the events given to the process table.
  AttributedSample Attribute(RawSample raw, Instant now);
  void Add(AttributedSample sample, Instant now);

  // Passes every finished sample to the output.
  void Flush();

  // Goes on with the waiting samples, after more tables have been read.
  void Resume(Instant now);
  // Cuts every waiting stack where its unwinding has got to.
  void Abandon();
  bool idle() const { return waiting_.empty(); }

 private:
  struct Waiting {
    AttributedSample sample;
    std::size_t bytes = 0;
  };

  bool Finish(AttributedSample& sample, Instant now);
  bool Walk(AttributedSample& sample, Instant now);
  bool IsLoading(const Space::Mapping& mapping, const AttributedSample& sample, Instant now);
  void AbandonOldest();

  ProcessTable& processes_;
  CodeFiles& files_;
  KernelTables* tables_;
  StackMerger& merger_;
  Output output_;
  std::uint64_t waiting_budget_;
  std::vector<AttributedSample> finished_;
  std::deque<Waiting> waiting_;
  std::uint64_t waiting_bytes_ = 0;
};

}  // namespace pilotlight
