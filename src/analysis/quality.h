#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/estimate.h"
#include "profile/source.h"

namespace pilotlight {

// How complete a profile is. Shares are weighted by the samples' values.
struct Quality {
  std::optional<std::uint64_t> samples;       // Unknown without counts.
  std::optional<std::uint64_t> lost_samples;  // Known only for captured profiles.
  double whole_share = kUnknown;              // Of stacks, those that reach their root.
  double named_share = kUnknown;              // Of frames, those that have a name.
};

// All but the lost samples, which a profile does not hold.
Quality QualityOf(const Profile& profile);

// The total of a measure (profile/measures.h) over the captures behind a query, or nothing if the
// source does not have it. Matchers that single out processes are dropped, since a measure
// describes a whole capture; `more` are added.
Result<std::optional<double>> ReadMeasure(Source& source, const Query& query,
                                          std::string_view measure,
                                          const std::vector<Matcher>& more = {});

// Likewise, with a row for each part of `split`.
Result<std::optional<Profile>> SplitMeasure(Source& source, const Query& query,
                                            std::string_view measure, const Split& split,
                                            const std::vector<Matcher>& more = {});

// Of the type named `type`, in the captures behind `query`.
Result<std::optional<std::uint64_t>> ReadLostSamples(Source& source, const Query& query,
                                                     std::string_view type);

// Writes "samples", "lost_samples", "whole_share" and "named_share" into an open object.
// Whether the type is one of those that measures::kUnwatchedTime is about.
bool ComesFromSwitches(std::string_view type);

void WriteFields(JsonWriter& json, const Quality& quality);

}  // namespace pilotlight
