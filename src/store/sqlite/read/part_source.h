#pragma once

#include <memory>

#include "profile/source.h"
#include "store/sqlite/read/snapshot.h"

namespace pilotlight::store {

// Answers from the files of a store or a recording. Each query opens them afresh and shares nothing
// with others or with the writer. If a file goes away under it, it starts over.
class PartSource final : public Source {
 public:
  explicit PartSource(std::shared_ptr<PartSet> parts) : parts_(std::move(parts)) {}

  Result<Catalog> Describe(const Query& query, bool with_labels) override;
  Result<Profile> Totals(const Query& query, const Split& split) override;
  Result<Profile> Merge(const Query& query, const Split& split) override;
  Result<Batch> Samples(const Query& query, std::size_t limit) override;

 private:
  Result<Profile> Build(const Query& query, const Split& split, bool with_stacks);

  std::shared_ptr<PartSet> parts_;
};

}  // namespace pilotlight::store
