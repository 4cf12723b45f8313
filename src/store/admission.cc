#include "store/admission.h"

#include <algorithm>
#include <cstdlib>

namespace pilotlight::store {
namespace {

Result<> CheckSample(const Batch& batch, const Sample& sample) {
  if (sample.type >= batch.types.size() || Index(sample.stack) >= batch.dictionary.stack_count() ||
      Index(sample.labels) >= batch.dictionary.label_set_count()) {
    return Fail(ErrorCode::kBadData, "a sample refers to something that its batch does not hold");
  }
  if (!kStorableTime.Contains(sample.time) || sample.span < 0ns ||
      sample.span >= kStorableTime.to - std::max(sample.time, Time())) {
    return Fail(ErrorCode::kBadData, "a sample has an impossible time; check the sender's clock");
  }
  const ProfileType& type = batch.types[sample.type];
  const bool gauge = type.aggregation == Aggregation::kGauge;
  if (gauge && sample.span > kMaxGaugeSpan) {
    return Fail(ErrorCode::kBadData, "a snapshot of '{}' stands for {}; at most {} can be stored",
                type.name, FormatDuration(sample.span), FormatDuration(kMaxGaugeSpan));
  }
  // Leaves room to add up samples, and to weigh a gauge by nanoseconds.
  const Int128 largest = Int128{1} << (gauge ? 72 : 100);
  if (sample.value.sum >= largest || sample.value.sum <= -largest) {
    return Fail(ErrorCode::kBadData, "a value of '{}' is too large to be stored", type.name);
  }
  return {};
}

}  // namespace

Result<TimeRange> CheckBatch(const Batch& batch) {
  TimeRange extent = batch.range.empty() ? TimeRange::None() : batch.range;
  if (!extent.empty() && extent.Intersect(kStorableTime) != extent) {
    return Fail(ErrorCode::kBadData, "the batch has an impossible time; check the sender's clock");
  }
  for (const ProfileType& type : batch.types) {
    constexpr int kMaxScale = 30;
    if (type.name.empty() || type.scale < 0 || type.scale > kMaxScale) {
      return Fail(ErrorCode::kBadData, "a type needs a name, and at most {} decimals", kMaxScale);
    }
  }
  for (const Sample& sample : batch.samples) {
    RETURN_IF_ERROR(CheckSample(batch, sample));
    const Sample stored = AsStored(sample, batch.types[sample.type].aggregation);
    extent = extent.Hull({stored.time, stored.time + std::max(stored.span, 1ns)});
  }
  return extent;
}

Result<> CheckAge(const Batch& batch, TimeRange extent, ExpiryClock& clock, Duration retention) {
  if (extent.empty()) return {};
  Time oldest = extent.to - 1ns;
  for (const Sample& sample : batch.samples) oldest = std::min(oldest, sample.time);
  if (oldest < clock.Horizon(retention)) {
    return Fail(ErrorCode::kUsage,
                "samples from {} are older than the retention of {}; run the store with a longer "
                "--retention, or import them with a later --at",
                FormatRfc3339(FloorTime(oldest, 1s)), FormatDuration(retention));
  }
  const std::optional<Time> now = clock.Latest();
  if (!now) {
    return Fail(ErrorCode::kUnavailable, "the store's clock says {}; set it",
                FormatRfc3339(FloorTime(clock.Now(), 1s)));
  }
  if (extent.to > *now + 24h) {
    return Fail(ErrorCode::kUsage,
                "samples that reach {} are more than a day ahead; check the sender's clock",
                FormatRfc3339(FloorTime(extent.to, 1s)));
  }
  return {};
}

Hash128 IdOrRandom(const Batch& batch) { return batch.id != Hash128{} ? batch.id : RandomId(); }

Hash128 RandomId() {
  Hash128 id;
  arc4random_buf(&id, sizeof id);
  return id;
}

Sample AsStored(Sample sample, Aggregation aggregation) {
  const Time end = sample.time + sample.span;
  sample.time = FloorTime(sample.time, 1ms);
  // Snapshots that follow each other without a gap still do.
  if (aggregation == Aggregation::kGauge) sample.span = FloorTime(end, 1ms) - sample.time;
  return sample;
}

}  // namespace pilotlight::store
