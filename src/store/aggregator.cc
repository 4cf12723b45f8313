#include "store/aggregator.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <tuple>

#include "base/hash.h"
#include "profile/spread.h"

namespace pilotlight::store {
namespace {

using RowKey = std::tuple<StackId, LabelSetId, Time>;

struct HashRowKey {
  std::size_t operator()(const RowKey& key) const {
    const auto& [stack, labels, block] = key;
    return MixHash(MixHash(Index(stack), std::uint64_t{Index(labels)} << 32), ToNanos(block));
  }
};

}  // namespace

struct Aggregator::State {
  explicit State(MemoryAccount* account) : memory(account) {}

  MemoryReservation memory;
  Profile profile;
  boost::unordered_flat_map<RowKey, std::uint32_t, HashRowKey> row_of;
  std::map<Time, TimeSet> coverage;  // By block.
};

Aggregator::Aggregator(ProfileType type, Duration step, MemoryAccount* memory)
    : state_(std::make_unique<State>(memory)) {
  state_->profile.type = std::move(type);
  state_->profile.step = step;
}

Aggregator::~Aggregator() = default;

Profile& Aggregator::profile() { return state_->profile; }

void Aggregator::Add(StackId stack, LabelSetId labels, Time block, const Value& value) {
  std::vector<Profile::Row>& rows = state_->profile.rows;
  const auto [at, added] = state_->row_of.try_emplace({stack, labels, block}, rows.size());
  if (added) {
    rows.push_back({stack, labels, block, value});
  } else {
    rows[at->second].value += value;
  }
}

void Aggregator::AddCoverage(Time block, TimeRange held) { state_->coverage[block].Add(held); }

std::size_t Aggregator::MemoryBytes() const {
  constexpr std::size_t kSlotBytes = sizeof(RowKey) + 9;
  constexpr std::size_t kBlockBytes = 128;
  const Profile& profile = state_->profile;
  return profile.dictionary.MemoryBytes() + profile.rows.capacity() * sizeof(Profile::Row) +
         state_->row_of.bucket_count() * kSlotBytes + state_->coverage.size() * kBlockBytes;
}

Result<> Aggregator::ChargeMemory(std::size_t other_bytes) {
  return state_->memory.GrowTo(MemoryBytes() + other_bytes);
}

Profile Aggregator::Finish(bool integrate) && {
  Profile& profile = state_->profile;
  if (integrate || profile.type.aggregation != Aggregation::kGauge) return std::move(profile);
  std::map<Time, Duration> covered;
  for (auto& [block, moments] : state_->coverage) {
    for (const TimeRange range : moments.Ranges()) covered[block] += range.length();
  }
  for (auto& [stack, labels, block, value] : profile.rows) {
    const std::int64_t nanos = std::max(covered[block], 1ns).count();
    value.sum = (value.sum + (value.sum < 0 ? -nanos : nanos) / 2) / nanos;
    value.variance /= static_cast<double>(nanos);
  }
  return std::move(profile);
}

void TimeSet::Add(TimeRange range) {
  if (range.empty()) return;
  is_merged_ = false;
  if (!ranges_.empty() && range.from <= ranges_.back().to && range.to >= ranges_.back().from) {
    ranges_.back() = ranges_.back().Hull(range);
    return;
  }
  ranges_.push_back(range);
  if (ranges_.size() > merged_size_ * 2 + 64) Ranges();
}

const std::vector<TimeRange>& TimeSet::Ranges() {
  if (!std::exchange(is_merged_, true)) Unite(ranges_);
  merged_size_ = ranges_.size();
  return ranges_;
}

std::vector<TimeRange> TimeSet::Within(TimeRange window) {
  std::vector<TimeRange> found;
  auto range = std::ranges::upper_bound(Ranges(), window.from, {}, &TimeRange::to);
  for (; range != ranges_.end() && range->from < window.to; ++range) {
    found.push_back(range->Intersect(window));
  }
  return found;
}

}  // namespace pilotlight::store
