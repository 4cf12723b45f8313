#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"
#include "profile/batch.h"
#include "profile/profile.h"
#include "profile/query.h"

namespace pilotlight {

using LabelValueSets = std::map<std::string, std::set<std::string>>;

struct Catalog {
  // All that were ever collected, measures included, whatever the query. The default comes first.
  std::vector<ProfileType> types;
  // From the first to the last moment that has data, whatever the query. Empty if none has.
  TimeRange range = TimeRange::None();
  // The values of each label among the samples that the query selects.
  LabelValueSets labels;
};

// Stored samples: a file, a recording or a store. Only query/querier.h reads one. Safe to call from
// several threads. A type that was not collected is ChooseType's error; no matching sample is an
// empty answer.
class Source {
 public:
  virtual ~Source() = default;

  // A view that later writes do not change, so that the reads of one request agree. It must not
  // outlive this source. One that nobody writes to is its own snapshot.
  virtual Result<std::shared_ptr<Source>> TakeSnapshot() {
    return std::shared_ptr<Source>(std::shared_ptr<void>(), this);
  }

  // Here an empty `query.type` means every type. Without `with_labels` it is cheap.
  virtual Result<Catalog> Describe(const Query& query, bool with_labels) = 0;

  // As Merge, but every row has the empty stack, and so it costs much less.
  virtual Result<Profile> Totals(const Query& query, const Split& split) = 0;

  virtual Result<Profile> Merge(const Query& query, const Split& split) = 0;

  // As Merge, for a reader that folds rows into something smaller: the answer may come in several
  // parts, each with its own dictionary, whose rows add up. The last has the range and the notes. A
  // source may have to start over, so a part that is `first` voids any before it.
  using PartVisitor = std::function<Result<>(Profile part, bool first)>;
  virtual Result<> MergeInParts(const Query& query, const Split& split, const PartVisitor& visit) {
    ASSIGN_OR_RETURN(Profile whole, Merge(query, split));
    return visit(std::move(whole), /*first=*/true);
  }

  // The single samples in time order, as far as they are still kept. More than `limit` is a
  // kTooLarge error.
  virtual Result<Batch> Samples(const Query& query, std::size_t limit) = 0;
};

}  // namespace pilotlight
