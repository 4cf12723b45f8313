#pragma once

#include <cstdint>
#include <optional>

#include "analysis/estimate.h"
#include "profile/type.h"
#include "profile/value.h"

// What the JSON objects of several analyses share. Each writes fields into an open object.
namespace pilotlight {

inline std::optional<std::uint64_t> SamplesOf(const Value& value) {
  return value.has_counts() ? std::optional(value.count) : std::nullopt;
}

inline void WriteTypeFields(JsonWriter& json, const ProfileType& type) {
  json.Field("type", type.name).Field("unit", type.unit);
}

// "from" and "to", which are null if the data has no time.
inline void WriteRangeFields(JsonWriter& json, TimeRange range) {
  const bool known = !range.empty() && range.bounded();
  json.Field("from", known ? std::optional(range.from) : std::nullopt);
  json.Field("to", known ? std::optional(range.to) : std::nullopt);
}

}  // namespace pilotlight
