#pragma once

#include <atomic>
#include <mutex>
#include <stop_token>

#include "store/sqlite/write/ingest.h"
#include "store/sqlite/write/packer.h"

namespace pilotlight::store {

// Rolls up closed heads, merges the rollups of a day, and deletes what is too old or too much. Each
// step writes new files and then swaps them in with one change of the manifest.
class Upkeep {
 public:
  Upkeep(Ledger& ledger, StoreParts& parts, Ingest& ingest, const StoreOptions& options)
      : ledger_(ledger), parts_(parts), ingest_(ingest), options_(options) {}

  // Does all that is due. One call runs at a time.
  Result<> Run(const std::stop_token& cancel = {});

  std::uint64_t dropped_for_space() const { return dropped_for_space_; }

 private:
  Result<> RunSteps(const std::stop_token& cancel);
  Result<> SetAsideDamaged();
  Result<> Expire();
  Result<> KeepToDiskLimit();
  Result<> Seal(const Part& head, const std::stop_token& cancel);
  Result<> Merge(const std::vector<Part>& rollups, const std::stop_token& cancel);
  std::vector<Part> ChooseMerge() const;
  // Gives `job` its files, and adds them to `drafts`.
  Result<> PackParts(std::span<Partition> inputs, PackJob job, bool with_samples,
                     std::vector<Part>& drafts);
  Result<> Replace(std::span<const Part> old_parts, std::span<const Part> drafts,
                   std::span<const ProfileType> types);
  Result<> ChangeAndSweep(const std::function<Result<>(Partition&)>& change);
  // Succeeds if the error came from damage to one of `inputs`, which is then left out.
  Result<> Excuse(Result<> result, std::span<const Part> inputs);

  Ledger& ledger_;
  StoreParts& parts_;
  Ingest& ingest_;
  const StoreOptions& options_;
  std::mutex mutex_;
  std::atomic<std::uint64_t> dropped_for_space_ = 0;
};

}  // namespace pilotlight::store
