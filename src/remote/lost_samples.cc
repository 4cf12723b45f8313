#include "remote/lost_samples.h"

#include <algorithm>

#include "profile/labels.h"
#include "profile/measures.h"

namespace pilotlight {
namespace {

constexpr std::string_view kTypeLabel = "type";
constexpr std::string_view kReasonLabel = "reason";

}  // namespace

void LostSamples::Add(const Batch& dropped, std::string_view reason) {
  for (const Sample& sample : dropped.samples) {
    const ProfileType& type = dropped.types[sample.type];
    const bool carried = type.name == measures::kLostSamples;
    if (type.is_measure() && !carried) continue;
    const auto label = [&](std::string_view name) {
      return std::string(dropped.dictionary.LabelValue(sample.labels, name));
    };
    Count& count = counts_[{FloorTime(sample.time, 1h), label(labels::kHost),
                            label(labels::kSource), carried ? label(kTypeLabel) : type.name,
                            carried ? label(kReasonLabel) : std::string(reason)}];
    count.first = std::min(count.first, sample.time);
    count.samples += carried ? sample.value.sum : std::max<Int128>(sample.value.count, 1);
  }
}

Batch LostSamples::ToBatch() const {
  Batch batch{.types = {*KnownType(measures::kLostSamples)}};
  for (const auto& [key, count] : counts_) {
    const LabelSetId set = batch.dictionary.AddLabels({{labels::kHost, key.host},
                                                       {labels::kSource, key.source},
                                                       {kTypeLabel, key.type},
                                                       {kReasonLabel, key.reason}});
    batch.samples.push_back(
        {.time = count.first, .labels = set, .value = Value::Exact(count.samples)});
  }
  return batch;
}

bool LostSamples::IsReport(const Batch& batch) {
  return batch.types.size() == 1 && batch.types.front().name == measures::kLostSamples;
}

}  // namespace pilotlight
