#pragma once

// Reads measures (profile/measures.h) for the captures behind a selection. A measure describes a
// whole capture, so conditions that single out processes are dropped. Each gives nothing if the
// source does not have the measure.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "profile/measures.h"
#include "query/querier.h"

namespace pilotlight {

// With a row for each part of `split`, of the samples that meet `more` too.
Result<std::optional<Profile>> SplitMeasure(Querier& querier, const Selection& selection,
                                            std::string_view measure, const Split& split,
                                            const std::vector<Matcher>& more = {});

Result<std::optional<double>> ReadMeasure(Querier& querier, const Selection& selection,
                                          std::string_view measure,
                                          const std::vector<Matcher>& more = {});

struct SampleLoss {
  std::optional<std::uint64_t> count;
  std::string main_reason;
};

// Of the selection's type.
Result<SampleLoss> ReadLostSamples(Querier& querier, const Selection& selection);

// Whether the type is one of those that measures::kUnwatchedTime is about.
bool ComesFromSwitches(std::string_view type);

}  // namespace pilotlight
