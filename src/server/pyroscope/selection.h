#pragma once

#include <optional>
#include <string>
#include <vector>

#include "query/querier.h"
#include "server/pyroscope/type_id.h"

// From what Pyroscope's clients ask to what a Querier is asked.
namespace pilotlight::pyroscope {

// The samples of one type id.
struct TypeSelection {
  TypeId id;
  std::optional<Selection> query;      // Nothing if no sample can match.
  bool counts = false;                 // The answer is the samples' number, and not their sum.
  std::vector<std::string> call_site;  // If set, only stacks that begin with these functions.

  // `query` has no type yet, and its selector may name the id's own labels.
  static Result<TypeSelection> Resolve(Querier& querier, std::string_view type_id, Selection query);

  // Values are whole and positive, as the protocol needs them. A type never collected is empty.
  Result<Profile> Merge(Querier& querier, const Split& split = {}) const;
  Result<Profile> Totals(Querier& querier, const Split& split) const;
};

// One for each id that has samples among those that `query` selects.
Result<std::vector<TypeSelection>> SelectTypes(Querier& querier, const Selection& query);

// Narrows `selector` to the samples whose `label` is one of `values`, if any are given.
Result<> AddChoice(Selector& selector, std::string_view label, std::vector<std::string> values);

// From a request's `start` and `end`: milliseconds, both included, and open where zero.
TimeRange RangeOf(std::int64_t start, std::int64_t end);
std::int64_t ToMillis(Time time);

// Values past 64 bits are held at the largest that fits.
std::int64_t Saturate(Int128 value);

}  // namespace pilotlight::pyroscope
