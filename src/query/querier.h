#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "base/lru_cache.h"
#include "profile/source.h"
#include "query/plan.h"
#include "query/selection.h"

namespace pilotlight {

// Results that several requests share, such as those behind one view of the page.
struct CachedResult {
  std::mutex mutex;  // The first request to need the result holds it while it reads.
  std::shared_ptr<const void> value;
};
using ResultCache = LruCache<CachedResult>;

// For a command or `view`, which somebody has started for this one source and is waiting for.
inline std::size_t InteractiveQueryMemory() { return 4 * DefaultQueryMemory(); }

// What all the reads of one request have in common.
struct QueryContext {
  std::stop_token cancel;
  MemoryAccount* memory = nullptr;
  // Requests that give the same key share results through the cache. An empty key shares nothing.
  ResultCache* cache = nullptr;
  std::string cache_key;
};

// One request's view of a source, and the only way to read one. All its answers come from one
// snapshot and are charged to one memory account. It derives `wall`, and counts once what was
// stored twice (see plan.h). Use from one thread.
class Querier {
 public:
  // `source` must outlive it.
  static Result<Querier> Open(Source& source, QueryContext context = {});

  // All that were ever collected or can be derived, measures included. The default comes first.
  const std::vector<ProfileType>& types() const { return types_; }
  bool HasType(std::string_view name) const;
  Result<ProfileType> TypeOf(const Selection& selection) const;
  // From the first to the last moment that has data of any type. Empty if none has.
  TimeRange range() const { return stored_.range; }

  Result<Selection> Resolve(const SelectionOptions& options);

  // Here an empty type means every type, and the filter does not apply.
  Result<LabelValueSets> Labels(const Selection& selection);
  // A row for each stack, and for whatever else `split` keeps apart.
  Result<Profile> Merge(const Selection& selection, const Split& split = {});
  // Likewise, for a reader that needs no addresses and lines. It can be many times smaller.
  Result<Profile> MergeFunctions(const Selection& selection, Split split = {});
  // Likewise, for one that needs no stacks, which costs much less again.
  Result<Profile> Totals(const Selection& selection, const Split& split = {});
  // As Merge, for a reader that folds the rows into something smaller; see Source::MergeInParts.
  Result<> MergeInParts(const Selection& selection, const Split& split,
                        const Source::PartVisitor& visit);
  // The single samples in time order, as far as they are still kept. More than `limit` is
  // kTooLarge.
  Result<Batch> Samples(const Selection& selection, std::size_t limit);

  bool shares_results() const { return context_.cache != nullptr && !context_.cache_key.empty(); }
  // What `compute` gives, or gave to a request with the same cache key. T has MemoryBytes().
  template <class T, class Compute>
  Result<std::shared_ptr<const T>> Cached(std::string_view key, Compute compute) {
    ASSIGN_OR_RETURN(auto value, FindOrCompute(key, [&](std::size_t& bytes) -> Result<Erased> {
                       ASSIGN_OR_RETURN(T result, compute());
                       bytes = result.MemoryBytes();
                       return std::make_shared<const T>(std::move(result));
                     }));
    auto typed = std::static_pointer_cast<const T>(std::move(value));
    RETURN_IF_ERROR(Hold(typed->MemoryBytes()));
    return typed;
  }

 private:
  using Erased = std::shared_ptr<const void>;

  Querier() = default;
  Result<std::vector<Subquery>> Plan(const Selection& selection);
  Result<Profile> Read(const Selection& selection, Split split, bool with_stacks);
  Result<Erased> FindOrCompute(std::string_view key,
                               const std::function<Result<Erased>(std::size_t& bytes)>& compute);
  Result<> Hold(std::size_t bytes);

  std::shared_ptr<Source> snapshot_;
  QueryContext context_;
  Catalog stored_;
  std::vector<ProfileType> types_;
  Time now_ = Now();
  // The last plan, since a report reads one selection in several ways.
  std::string planned_;
  std::vector<Subquery> plan_;
  std::unique_ptr<MemoryReservation> held_;
};

// A recording's samples as they were stored, a batch for each type, for copying them elsewhere.
Result<std::vector<Batch>> ReadStoredBatches(Source& source, std::size_t limit);

}  // namespace pilotlight
