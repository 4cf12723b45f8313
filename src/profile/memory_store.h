#pragma once

#include <set>
#include <shared_mutex>
#include <vector>

#include "profile/sink.h"
#include "profile/source.h"

namespace pilotlight {

// Batches in memory, scanned for every answer. It serves imported files, and is the model that the
// durable stores are tested against.
class MemoryStore final : public Sink, public Source {
 public:
  // As Write, without the copy.
  Result<> Adopt(Batch batch);

  Result<> Write(const Batch& batch) override;
  Result<> AddNames(const Names& names) override;

  Result<Catalog> Describe(const Query& query, bool with_labels) override;
  Result<Profile> Totals(const Query& query, const Split& split) override;
  Result<Profile> Merge(const Query& query, const Split& split) override;
  Result<Batch> Samples(const Query& query, std::size_t limit) override;

 private:
  Result<Profile> Build(const Query& query, const Split& split, bool with_stacks);

  std::shared_mutex mutex_;
  std::vector<Batch> batches_;
  std::vector<ProfileType> types_;  // Each with the largest scale seen.
  std::set<Hash128> ids_;
  NameTable names_;
};

// Adds `type` to `known`, or raises the known one's scale. Another unit or aggregation under a
// known name is an error, since their values cannot be added.
Result<> MergeType(std::vector<ProfileType>& known, const ProfileType& type);

}  // namespace pilotlight
