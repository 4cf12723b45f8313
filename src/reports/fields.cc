#include "reports/fields.h"

#include "base/text.h"

namespace pilotlight {

void FieldVisitor::Type(ProfileType& type) {
  bool gauge = type.aggregation == Aggregation::kGauge;
  Field("type", type.name);
  Field("unit", type.unit);
  Field("gauge", gauge);
  Field("decimals", type.scale,
        "The profile type, the unit of amounts, whether they are averages of snapshots, and the "
        "most digits that they have after the point");
  type.aggregation = gauge ? Aggregation::kGauge : Aggregation::kSum;
  scale_ = type.scale;
}

void FieldVisitor::Range(TimeRange& range, std::string_view doc, std::string_view prefix) {
  const bool known = !range.empty() && range.bounded();
  std::optional<Time> from = known ? std::optional(range.from) : std::nullopt;
  std::optional<Time> to = known ? std::optional(range.to) : std::nullopt;
  Field(fmt::format("{}from", prefix), from);
  Field(fmt::format("{}to", prefix), to, doc);
  if (from && to) range = {*from, *to};
}

void FieldVisitor::Notes(std::vector<std::string>& notes) {
  Field("notes", notes, "Lines for the reader, such as why the answer is empty");
}

void FieldVisitor::Amount(std::string_view name, Value& value, std::string_view doc) {
  Field(name, value.sum);
  Field(fmt::format("{}_samples", name), value.count);
  double variance = value.variance;
  Nested(fmt::format("{}_variance", name), doc, Presence::kAlways, [&] {
    if (VisitNull(!value.has_counts()))
      variance = kUnknown;
    else
      VisitDouble(variance);
  });
  value.variance = variance;
}

void FieldVisitor::Visit(Time& time) {
  std::string text = FormatRfc3339(time);
  if (VisitText(text)) time = ParseRfc3339(text).value_or(Time());
}

void FieldVisitor::Visit(Duration& seconds) {
  double number = ToSeconds(seconds);
  VisitDouble(number);
  seconds = Duration(std::llround(number * 1e9));
}

void FieldVisitor::Visit(Estimate& estimate) {
  VisitObject("Estimate", [&] {
    Field("value", estimate.value);
    Field("low", Nullable(estimate.low));
    Field("high", Nullable(estimate.high));
  });
  // JSON has no infinity, so an interval that is open above has only its low end.
  if (std::isfinite(estimate.low) && std::isnan(estimate.high)) estimate.high = INFINITY;
}

void FieldVisitor::Visit(Selector& selector) {
  std::string text = selector.ToString();
  if (VisitText(text)) selector = Selector::Parse(text).value_or(Selector());
}

void FieldVisitor::Visit(Grouping& grouping) {
  std::string text = grouping.ToString();
  if (VisitText(text)) grouping = Grouping::Parse(text).value_or(Grouping());
}

void FieldVisitor::Visit(Hex hex) {
  std::string text = fmt::format("{:#x}", hex.value);
  if (VisitText(text) && text.starts_with("0x")) {
    hex.value = ParseNumber<std::uint64_t>(text.substr(2), 16).value_or(0);
  }
}

}  // namespace pilotlight
