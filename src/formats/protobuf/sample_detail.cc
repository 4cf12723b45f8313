#include "formats/protobuf/sample_detail.h"

#include <algorithm>
#include <cmath>

namespace pilotlight {
namespace {

// The variance, in percent of that of as many equal samples; negative if there are no counts. As a
// ratio, it stays true when another tool adds up samples.
constexpr std::string_view kVarianceLabel = "pilotlight.variance_percent";
// The sample's part of the profile's time.
constexpr std::string_view kOffsetLabel = "pilotlight.offset_ns";
constexpr std::string_view kSpanLabel = "pilotlight.span_ns";

double VarianceIfEqual(const Value& value) {
  return Value::Ticks(value.sum, std::max<std::uint64_t>(value.count, 1)).variance;
}

}  // namespace

std::vector<std::pair<std::string_view, std::int64_t>> SampleDetail::LabelsOf(
    const Profile& profile, const Profile::Row& row) {
  std::vector<std::pair<std::string_view, std::int64_t>> labels;
  const Value& value = row.value;
  if (!value.has_counts()) {
    // Any other type tells so by its lack of counts.
    if (profile.type.name == "samples") labels.emplace_back(kVarianceLabel, -1);
  } else if (value.sum != 0 && value.variance > 0) {
    constexpr double kRounding = 1e-7;  // Stores keep a variance to eight digits.
    const double percent =
        std::ceil(100 * value.variance / VarianceIfEqual(value) * (1 - kRounding));
    if (percent > 100 || value.count == 0) {
      labels.emplace_back(kVarianceLabel, static_cast<std::int64_t>(std::min(percent, 1e18)));
    }
  }
  const TimeRange block = profile.range.Intersect({row.block, row.block + profile.step});
  if (!block.empty()) {
    labels.emplace_back(kOffsetLabel, (block.from - profile.range.from).count());
    labels.emplace_back(kSpanLabel, block.length().count());
  }
  return labels;
}

bool SampleDetail::IsLabel(std::string_view name) {
  return name == kVarianceLabel || name == kOffsetLabel || name == kSpanLabel;
}

void SampleDetail::Read(std::string_view name, std::int64_t number) {
  if (name == kVarianceLabel) variance_percent_ = number;
  if (name == kOffsetLabel) offset_ = Duration(number);
  if (name == kSpanLabel) span_ = Duration(number);
}

Sample SampleDetail::Apply(Sample sample) const {
  if (span_ > 0ns && offset_ >= 0ns && offset_ < sample.span) {
    sample.time += offset_;
    sample.span = std::min(span_, sample.span - offset_);
  }
  if (variance_percent_ < 0) sample.value = Value::Uncounted(sample.value.sum);
  if (variance_percent_ > 0 && sample.value.has_counts()) {
    sample.value.variance = VarianceIfEqual(sample.value) * double(variance_percent_) / 100;
  }
  return sample;
}

}  // namespace pilotlight
