#pragma once

#include <mutex>
#include <stop_token>

#include "store/sqlite/write/compaction.h"
#include "store/sqlite/write/expiry.h"
#include "store/sqlite/write/head_writer.h"

namespace pilotlight::store {

// A store's background work: it rolls up closed heads, merges the rollups of a day, replaces
// damaged files and runs expiry. Each step writes new files and swaps them in with one manifest
// update.
class Compactor {
 public:
  Compactor(ManifestWriter& manifest, HeadWriter& heads, Expiry& expiry,
            std::function<Time()> clock)
      : manifest_(manifest), heads_(heads), expiry_(expiry), clock_(std::move(clock)) {}

  // Does all that is due. One call runs at a time.
  Result<> Run(const std::stop_token& cancel = {});

 private:
  using Step = std::function<Result<>(std::span<Partition> inputs)>;

  Result<> RunSteps();
  // Runs `step` on the opened parts. Damage to one of them is reported, and is no failure.
  Result<> WithInputs(std::span<const Part> parts, const Step& step);
  Result<> CompactHead(const Part& head, Partition& input);
  std::vector<Part> ChooseMerge() const;
  Result<> SetAsideDamaged();
  Result<> RebuildRollups(TimeRange day);
  // Gives `job` its files, runs it, and adds them to `outputs`.
  Result<> WriteParts(std::span<Partition> inputs, CompactionJob job, bool with_samples,
                      std::vector<Part>& outputs);
  Result<> Replace(std::span<const Part> old_parts, std::span<const Part> outputs,
                   std::span<const ProfileType> types = {});
  // Writes one rollup from `inputs`, in the place of `old_parts`.
  Result<> RollUpInto(std::span<const Part> old_parts, std::span<const Part> inputs,
                      const CompactionJob& job);

  ManifestWriter& manifest_;
  HeadWriter& heads_;
  Expiry& expiry_;
  const std::function<Time()> clock_;
  std::mutex mutex_;
  std::stop_token cancel_;     // Of the call that runs.
  bool files_pinned_ = false;  // Some are obsolete, and wait for their readers.
};

}  // namespace pilotlight::store
