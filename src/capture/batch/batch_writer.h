#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "capture/batch/symbolizer.h"
#include "capture/model/background_thread.h"
#include "profile/sink.h"

namespace pilotlight {

// Symbolizes batches and writes them to the sink, on a thread of its own, so that neither holds up
// sampling.
class BatchWriter {
 public:
  // With `outlive_errors`, a batch that the sink refuses counts as lost, and is no error.
  BatchWriter(SymbolWorker& worker, Sink& sink, bool outlive_errors)
      : sink_(sink), outlive_errors_(outlive_errors), symbolizer_(worker) {}

  // If the sink has fallen far behind, the batch is dropped and its samples count as lost.
  void Write(UnsymbolizedBatch batch);

  // The sink's first error so far.
  Result<> Check();

  // Waits for every batch, and for the names that they went without.
  Result<> Finish();

  // Since the last call.
  LostSamples TakeLost() { return std::exchange(lost_, {}); }

 private:
  // If `job` fails, the samples of `batch` are lost.
  void Run(std::function<Result<>()> job, std::shared_ptr<const UnsymbolizedBatch> batch);
  void CountLost(const Batch& batch, const char* reason);
  Result<> WriteLateNames(Duration timeout);

  Sink& sink_;
  bool outlive_errors_;
  bool failing_ = false;
  Symbolizer symbolizer_;  // Only the thread uses it.
  Result<> status_;
  LostSamples lost_;
  BackgroundThread background_;
};

}  // namespace pilotlight
