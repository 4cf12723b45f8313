#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "profile/type.h"

namespace pilotlight::pyroscope {

// Holds a sample's whole id, where that is not the usual one for its type.
inline constexpr std::string_view kTypeIdLabel = "__profile_type__";

// How Pyroscope names a type: "process_cpu:cpu:nanoseconds:cpu:nanoseconds".
struct TypeId {
  std::string name;
  std::string sample_type;
  std::string sample_unit;
  std::string period_type;
  std::string period_unit;

  static Result<TypeId> Parse(std::string_view text);
  // Stored samples without kTypeIdLabel rely on this, so it must never change for any type.
  static TypeId UsualFor(const ProfileType& type);

  std::string ToString() const;
  // The name of our type that holds samples pushed under this id.
  std::string StoredName() const;
  // Whether both mean the same, whatever their periods.
  bool Resembles(const TypeId& other) const {
    return name == other.name && sample_type == other.sample_type;
  }

  // "cpu" or "wall" if this id counts the ticks of that clock, else empty.
  std::string_view CountedClock() const;
  TypeId AsTickCounts() const { return {name, "samples", "count", period_type, period_unit}; }

  // Pyroscope's id for one of the types of a JFR recording, where it is not the usual one.
  static std::optional<TypeId> ForJava(std::string_view type_name);
  // The type that has this id by ForJava, or empty.
  std::string_view JavaType() const;

  // The labels by which Pyroscope shows an id and its parts: `__name__`, `__unit__` and so on.
  std::vector<std::pair<std::string_view, std::string>> Labels() const;
  static bool IsOwnLabel(std::string_view label_name);
};

}  // namespace pilotlight::pyroscope
