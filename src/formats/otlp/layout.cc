#include "formats/otlp/layout.h"

#include <algorithm>

#include "formats/protobuf/fields.h"

namespace pilotlight::otlp {
namespace {

constexpr SampleLayout kEarly{.attributes = 3, .link = 4, .values = 2};
constexpr SampleLayout kLate;

}  // namespace

void LayoutDetector::Examine(std::string_view sample) {
  std::vector<std::uint64_t> second;  // Early values, or late attributes.
  std::vector<std::uint64_t> times;
  bool may_have_late_values = false;
  for (FieldReader field(sample); field.Next();) {
    const std::uint64_t number = field.number();
    if (number == kEarly.values) field.AppendVarints(second);
    if (number == sample::kTimes) field.AppendFixed64(times);
    if (number != kEarly.link && number != kLate.link) continue;
    // Each is a link in one layout, and in the other a list, which is usually packed.
    const bool is_early_link = number == kEarly.link;
    may_have_late_values |= is_early_link;
    matters_ = true;
    if (field.holds_bytes()) {
      (is_early_link ? by_wire_type_.late : by_wire_type_.early) = true;
    } else if (field.Integer() != 0) {
      const bool is_link = field.Integer() < link_count_;
      (is_link == is_early_link ? by_content_.early : by_content_.late) = true;
    }
  }
  if (second.empty()) return;
  matters_ = true;
  const bool could_be_attributes = std::ranges::max(second) < attribute_count_;
  if (!could_be_attributes || (times.empty() && !may_have_late_values)) {
    by_content_.early = true;
  } else if (!times.empty() && second.size() != times.size()) {
    by_content_.late = true;
  }
}

Result<SampleLayout> LayoutDetector::Detected() const {
  if (!matters_) return kLate;
  const Evidence evidence = by_wire_type_.early || by_wire_type_.late ? by_wire_type_ : by_content_;
  if (evidence.early != evidence.late) return evidence.early ? kEarly : kLate;
  return Fail(
      ErrorCode::kBadData,
      "it is ambiguous: its samples fit {} OTLP 1.8 and 1.9 {} 1.10 and later, which number "
      "their fields differently; use OTLP's JSON, or a newer exporter that writes values",
      evidence.early ? "partly" : "both", evidence.early ? "and partly" : "and");
}

}  // namespace pilotlight::otlp
