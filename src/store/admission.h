#pragma once

// What every durable store asks of a batch, and how it rounds it.

#include "base/result.h"
#include "profile/batch.h"
#include "store/retention.h"
#include "store/rollup_rule.h"

namespace pilotlight::store {

// A gauge is rolled up into every minute that it holds for, so its span has a limit.
inline constexpr Duration kMaxGaugeSpan = 24h;
// Some 126 years either side of 1970. Within it no sum of a time and a span overflows.
inline constexpr TimeRange kStorableTime{TimeFromNanos(-4'000'000'000'000'000'000),
                                         TimeFromNanos(4'000'000'000'000'000'000)};

// The time that the batch observed, with all its samples. Fails if it cannot be stored.
Result<TimeRange> CheckBatch(const Batch& batch);

// Refuses a batch that the store would drop at once, or keep far beyond its retention.
Result<> CheckAge(const Batch& batch, TimeRange extent, ExpiryClock& clock, Duration retention);

// The time under which a batch is filed.
inline Time FilingTime(TimeRange extent) { return extent.empty() ? Time() : extent.to - 1ns; }

// The batch's id, or a new one if it has none, so that it can be sent twice.
Hash128 IdOrRandom(const Batch& batch);
Hash128 RandomId();

// The sample with its time rounded down to a millisecond, and a gauge's end too.
Sample AsStored(Sample sample, Aggregation aggregation);

}  // namespace pilotlight::store
