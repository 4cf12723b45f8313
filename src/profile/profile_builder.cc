#include "profile/profile_builder.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <map>
#include <optional>

#include "profile/spread.h"
#include "profile/translator.h"

namespace pilotlight {
namespace {

struct RowKey {
  StackId stack;
  LabelSetId labels;
  Time block;

  bool operator==(const RowKey&) const = default;
  friend std::size_t hash_value(const RowKey& key) {
    return MixHash(std::uint64_t{Index(key.stack)} << 32 | Index(key.labels), ToNanos(key.block));
  }
};

Duration CoveredLength(std::vector<TimeRange>& ranges) {
  Unite(ranges);
  Duration length{};
  for (const TimeRange range : ranges) length += range.length();
  return length;
}

}  // namespace

struct ProfileBuilder::State {
  void AddRow(const RowKey& key, const Value& value) {
    const auto [at, added] = row_of.try_emplace(key, profile.rows.size());
    if (added) profile.rows.push_back({key.stack, key.labels, key.block});
    profile.rows[at->second].value += value;
  }

  // Adds value × time; Finish divides by the time covered. A block that stays allocated shows in
  // every snapshot, so their errors do not cancel: the variance is averaged like the sum.
  void AddGauge(RowKey key, TimeRange held, const Value& value) {
    for (std::uint64_t count = value.count; !held.empty(); count = 0) {
      key.block = split.BlockOf(held.from);
      const bool blocks = split.step != Duration::zero();
      const TimeRange part = blocks ? held.Intersect({.to = key.block + split.step}) : held;
      const std::int64_t nanos = part.length().count();
      AddRow(key, {value.sum * nanos, count, value.variance * static_cast<double>(nanos)});
      auto& ranges = gauge_coverage[key.block];
      if (ranges.empty() || ranges.back() != part) ranges.push_back(part);
      held.from = part.to;
    }
  }

  // Rounds in the sample's own scale, as a rollup must.
  void AddSum(RowKey key, TimeRange whole, const Value& value, Int128 rescale) {
    const bool blocks = split.spread && split.step != Duration::zero();
    for (TimeRange rest = whole.Intersect(query.range); !rest.empty();) {
      key.block = split.BlockOf(rest.from);
      const TimeRange part = blocks ? rest.Intersect({.to = key.block + split.step}) : rest;
      AddRow(key, PartOf(value, whole, part).Times(rescale));
      rest.from = part.to;
    }
  }

  void AverageGauges() {
    std::map<Time, std::int64_t> covered;
    for (auto& [block, ranges] : gauge_coverage) covered[block] = CoveredLength(ranges).count();
    for (Profile::Row& row : profile.rows) {
      const std::int64_t nanos = covered[row.block];
      row.value.sum = (row.value.sum + (row.value.sum < 0 ? -nanos : nanos) / 2) / nanos;
      row.value.variance /= static_cast<double>(nanos);
    }
  }

  // The labels that the split keeps, or nothing if the selector rejects the set.
  std::optional<LabelSetId> Select(const Dictionary& from, LabelSetId labels) {
    if (!query.selector.Matches(from, labels)) return std::nullopt;
    std::vector<LabelText> kept;
    for (const Label label : from[labels]) {
      if (split.all_labels || std::ranges::count(split.labels, from[label.name]) != 0) {
        kept.push_back({from[label.name], from[label.value]});
      }
    }
    return profile.dictionary.AddLabels(kept);
  }

  Query query;
  Split split;
  bool with_stacks;
  Profile profile;
  boost::unordered_flat_map<RowKey, std::uint32_t> row_of;
  std::map<Time, std::vector<TimeRange>> gauge_coverage;  // By block.
};

ProfileBuilder::ProfileBuilder(ProfileType type, Query query, Split split, bool with_stacks)
    : state_(std::make_unique<State>(std::move(query), std::move(split), with_stacks)) {
  state_->profile.type = std::move(type);
  state_->profile.step = state_->split.step;
}

ProfileBuilder::~ProfileBuilder() = default;

void ProfileBuilder::Add(const Batch& batch, const NameTable* names) {
  State& state = *state_;
  Profile& profile = state.profile;
  const auto type = std::ranges::find(batch.types, profile.type.name, &ProfileType::name);
  if (type == batch.types.end()) return;
  const Int128 rescale = PowerOfTen(profile.type.scale - type->scale);
  if (const TimeRange watched = batch.range.Intersect(state.query.range); !watched.empty()) {
    profile.range = profile.range.Hull(watched);
  }

  Translator translate(batch.dictionary, profile.dictionary, names);
  boost::unordered_flat_map<LabelSetId, std::optional<LabelSetId>> selected;
  for (const Sample& sample : batch.samples) {
    if (sample.type != type - batch.types.begin()) continue;
    if (!InRange(sample, *type, state.query.range)) continue;
    const auto [labels, first_seen] = selected.try_emplace(sample.labels);
    if (first_seen) labels->second = state.Select(batch.dictionary, sample.labels);
    if (!labels->second) continue;

    const RowKey key{state.with_stacks ? translate(sample.stack) : StackId::kEmpty, *labels->second,
                     state.split.BlockOf(sample.time)};
    const Value value = sample.value.Times(rescale);
    const TimeRange span = SpanOf(sample, *type).Intersect(state.query.range);
    const bool gauge = type->aggregation == Aggregation::kGauge;
    if (state.split.coverage && (gauge || sample.span > 0ns) &&
        (profile.covered.empty() || profile.covered.back() != span)) {
      profile.covered.push_back(span);
    }
    if (gauge) {
      state.AddGauge(key, span, value);
    } else if (sample.span > 0ns) {
      state.AddSum(key, SpanOf(sample, *type), sample.value, rescale);
    } else {
      state.AddRow(key, value);
    }
  }
}

Profile ProfileBuilder::Finish() && {
  if (state_->profile.type.aggregation == Aggregation::kGauge && !state_->split.integrate) {
    state_->AverageGauges();
  }
  Unite(state_->profile.covered);
  return std::move(state_->profile);
}

TimeRange GaugeRange(const Sample& sample) {
  return {sample.time, sample.time + std::max<Duration>(sample.span, 1ms)};
}

TimeRange SpanOf(const Sample& sample, const ProfileType& type) {
  if (type.aggregation == Aggregation::kGauge) return GaugeRange(sample);
  return {sample.time, sample.time + std::max(sample.span, 1ns)};
}

bool InRange(const Sample& sample, const ProfileType& type, TimeRange range) {
  return !SpanOf(sample, type).Intersect(range).empty();
}

}  // namespace pilotlight
