#include "remote/losses.h"

#include <algorithm>

#include "profile/labels.h"
#include "profile/measures.h"

namespace pilotlight {
namespace {

constexpr std::string_view kTypeLabel = "type";

}  // namespace

void Losses::Add(const Batch& lost) {
  for (const Sample& sample : lost.samples) {
    const ProfileType& type = lost.types[sample.type];
    const bool carried = type.name == measures::kLostSamples;
    if (type.is_measure() && !carried) continue;
    const auto label = [&](std::string_view name) {
      return std::string(lost.dictionary.LabelValue(sample.labels, name));
    };
    Count& count = counts_[{FloorTime(sample.time, 1h), label(labels::kHost),
                            label(labels::kSource), carried ? label(kTypeLabel) : type.name}];
    count.first = std::min(count.first, sample.time);
    count.samples += carried ? sample.value.sum : std::max<Int128>(sample.value.count, 1);
  }
}

Batch Losses::ToBatch() const {
  Batch batch{.types = {*KnownType(measures::kLostSamples)}};
  for (const auto& [key, count] : counts_) {
    const LabelSetId set = batch.dictionary.AddLabels(
        {{labels::kHost, key.host}, {labels::kSource, key.source}, {kTypeLabel, key.type}});
    batch.samples.push_back(
        {.time = count.first, .labels = set, .value = Value::Exact(count.samples)});
  }
  return batch;
}

bool Losses::IsAccount(const Batch& batch) {
  return batch.types.size() == 1 && batch.types.front().name == measures::kLostSamples;
}

}  // namespace pilotlight
