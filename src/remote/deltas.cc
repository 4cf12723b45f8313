#include "remote/deltas.h"

#include <algorithm>

#include "profile/translator.h"

namespace pilotlight {
namespace {

bool IsSum(const Batch& batch, const Sample& sample) {
  return batch.types[sample.type].aggregation == Aggregation::kSum;
}

}  // namespace

Deltas::Totals Deltas::Sum(const Batch& batch) {
  Translator translate(batch.dictionary, dictionary_);
  Totals totals;
  for (const Sample& sample : batch.samples) {
    if (!IsSum(batch, sample)) continue;
    totals[{batch.types[sample.type].name, translate(sample.stack), translate(sample.labels)}] +=
        sample.value.sum;
  }
  return totals;
}

void Deltas::Apply(Batch& batch, Time now) {
  Totals totals = Sum(batch);
  const bool restarted = std::ranges::any_of(previous_, [&totals](const auto& earlier) {
    const auto later = totals.find(earlier.first);
    return (later == totals.end() ? 0 : later->second) < earlier.second;
  });
  if (restarted) {
    previous_.clear();
    dictionary_ = Dictionary();  // Or the stacks of every build would pile up.
    totals = Sum(batch);
  }

  std::erase_if(batch.samples, [&batch](const Sample& sample) { return IsSum(batch, sample); });
  if (previous_time_) {
    const Time start = std::min(*previous_time_, now);
    batch.range = batch.range.Hull({start, now});
    Translator translate(dictionary_, batch.dictionary);
    for (const auto& [key, total] : totals) {
      const Int128 growth = total - previous_[key];
      if (growth == 0) continue;
      const auto& [name, stack, labels] = key;
      const std::uint32_t type =
          std::ranges::find(batch.types, name, &ProfileType::name) - batch.types.begin();
      batch.samples.push_back({start, now - start, type, translate(stack), translate(labels),
                               Value::Uncounted(growth)});
    }
  }
  previous_ = std::move(totals);
  previous_time_ = now;
}

}  // namespace pilotlight
