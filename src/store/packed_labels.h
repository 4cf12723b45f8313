#pragma once

// A label set as one string, apart from any dictionary: each name and value as a counted string,
// sorted by name. Equal sets are equal strings.

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "profile/frame.h"

namespace pilotlight::store {

inline void PackLabel(LabelText label, ByteWriter& out) {
  out.String(label.name);
  out.String(label.value);
}

// Appends views into `packed`.
inline void UnpackLabels(std::string_view packed, std::vector<LabelText>& labels) {
  for (ByteReader in(packed); !in.rest().empty();) labels.push_back({in.String(), in.String()});
}

inline std::vector<LabelText> UnpackLabels(std::string_view packed) {
  std::vector<LabelText> labels;
  UnpackLabels(packed, labels);
  return labels;
}

// A set of label names alone.
inline std::string PackNames(const std::set<std::string>& names) {
  ByteWriter out;
  for (const std::string& name : names) out.String(name);
  return out.Take();
}

inline std::set<std::string> UnpackNames(std::string_view packed) {
  std::set<std::string> names;
  for (ByteReader in(packed); !in.rest().empty();) names.emplace(in.String());
  return names;
}

inline const LabelText* FindLabel(std::span<const LabelText> labels, std::string_view name) {
  const auto found = std::ranges::find(labels, name, &LabelText::name);
  return found == labels.end() ? nullptr : &*found;
}

}  // namespace pilotlight::store
