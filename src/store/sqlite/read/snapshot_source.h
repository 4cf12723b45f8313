#pragma once

#include <memory>

#include "profile/source.h"
#include "store/sqlite/read/snapshot.h"

namespace pilotlight::store {

// Answers from the snapshot, one call at a time. Passes a failure on.
Result<std::shared_ptr<Source>> AsSource(Result<Snapshot> snapshot);

// A source that is being written to: it implements TakeSnapshot, and each other call takes one.
template <class Base>
class SnapshotPerCall : public Base {
 public:
  Result<Catalog> Describe(const Query& query, bool with_labels) override {
    ASSIGN_OR_RETURN(const auto snapshot, this->TakeSnapshot());
    return snapshot->Describe(query, with_labels);
  }
  Result<Profile> Totals(const Query& query, const Split& split) override {
    ASSIGN_OR_RETURN(const auto snapshot, this->TakeSnapshot());
    return snapshot->Totals(query, split);
  }
  Result<Profile> Merge(const Query& query, const Split& split) override {
    ASSIGN_OR_RETURN(const auto snapshot, this->TakeSnapshot());
    return snapshot->Merge(query, split);
  }
  Result<> MergeInParts(const Query& query, const Split& split,
                        const Source::PartVisitor& visit) override {
    ASSIGN_OR_RETURN(const auto snapshot, this->TakeSnapshot());
    return snapshot->MergeInParts(query, split, visit);
  }
  Result<Batch> Samples(const Query& query, std::size_t limit) override {
    ASSIGN_OR_RETURN(const auto snapshot, this->TakeSnapshot());
    return snapshot->Samples(query, limit);
  }
};

}  // namespace pilotlight::store
