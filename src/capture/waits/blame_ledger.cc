#include "capture/waits/blame_ledger.h"

#include <algorithm>

#include "profile/long_wait.h"

namespace pilotlight {
namespace {

// A wait's first part is held back for a second, and a sum of short ones for its stack.
constexpr Duration kEvidenceMargin = 2s;
constexpr Duration kSightingsLast = 15s;
constexpr std::uint64_t kEnoughSightings = 4;
constexpr std::size_t kMaxKeptWaits = 8192;

Duration LengthSoFar(const RawSample& raw) {
  return raw.wait->is_sum ? 0ns : SampledSpan::Of(raw).end - raw.wait->since;
}

bool Contains(const SampledSpan& span, Instant time) {
  return span.start <= time && time <= span.end;
}

// `wait` gives the time and the lock. Without holders it also lends its own stack, which is dropped
// once it has shown whether the futex is a lock.
void Blame(const AttributedSample& wait, const HolderShares& holders, bool is_one_wait,
           const BlameLedger::Output& output) {
  const auto add = [&](AttributedSample blame, const Value& value) {
    RawSample& raw = blame.raw;
    raw.type = "lock_blame";
    raw.value = value;
    raw.earlier = raw.time - SampledSpan::Of(wait.raw).start;
    raw.span = wait.raw.span;
    raw.labels = wait.raw.labels;
    WaitInfo& info = raw.wait.emplace(*wait.raw.wait);
    info.waiter = wait.raw.stack;
    info.holder_unknown = holders.empty();
    info.futex_is_foreign = raw.pid != wait.raw.pid;
    output(std::move(blame));
  };
  if (holders.empty()) return add(wait, wait.raw.value);
  for (const auto& [holder, value] : holders.Split(wait.raw.value, is_one_wait))
    add(*holder, value);
}

AttributedSample SumOf(std::span<const AttributedSample> waits) {
  AttributedSample sum = waits.back();
  SampledSpan whole = SampledSpan::Of(sum.raw);
  sum.raw.value = {};
  sum.raw.labels.clear();
  for (const AttributedSample& wait : waits) {
    const SampledSpan span = SampledSpan::Of(wait.raw);
    whole = {std::min(whole.start, span.start), std::max(whole.end, span.end)};
    sum.raw.value += wait.raw.value;
    sum.raw.wait->is_lock |= wait.raw.wait->is_lock;
  }
  sum.raw.earlier = sum.raw.time - whole.start;
  sum.raw.span = whole.end - whole.start;
  return sum;
}

}  // namespace

void BlameLedger::AddWait(const AttributedSample& wait) {
  const LockId id = LockId::Of(wait.raw);
  if (wait.raw.wait->label == "lock" || !id.name.empty()) Watch(id.pid, wait.raw.time);
  locks_[id].waits.push_back(wait);
}

void BlameLedger::AddSighting(HolderSighting sighting) {
  Lock& lock = locks_[sighting.lock];
  lock.last_sighting = sighting.time;
  lock.sightings.push_back(std::move(sighting));
}

HolderShares BlameLedger::HoldersOfLongWait(const LockId& id, const Lock& lock,
                                            const AttributedSample& wait) {
  const SampledSpan part = SampledSpan::Of(wait.raw);
  for (const SampledSpan span : {part, SampledSpan{wait.raw.wait->since, part.end}}) {
    for (const bool only_own : {true, false}) {
      HolderShares shares;
      for (const HolderSighting& sighting : lock.sightings) {
        if (sighting.is_by_habit) continue;
        // It cannot have held up itself through another thread's wait.
        const bool is_own = sighting.waiter_tid == 0 || sighting.waiter_tid == wait.raw.tid;
        const bool applies = is_own || (!only_own && sighting.holder->raw.tid != wait.raw.tid);
        if (applies && Contains(span, sighting.time)) shares.Add(sighting.holder, 1);
      }
      if (!shares.empty()) return shares;
    }
  }
  return holds_.Infer(id, lock.holds, {&wait, 1}).shares;
}

InferredHolds::Inference BlameLedger::HoldersOfShortWaits(const LockId& id, const Lock& lock,
                                                          std::span<const AttributedSample> waits,
                                                          std::span<const SampledSpan> long_waits) {
  HolderShares seen;
  HolderShares seen_in_long_waits;
  for (const HolderSighting& sighting : lock.sightings) {
    const auto is_during = [&](const SampledSpan& span) { return Contains(span, sighting.time); };
    HolderShares& shares = std::ranges::any_of(long_waits, is_during) ? seen_in_long_waits : seen;
    shares.Add(sighting.holder, sighting.young_waiters);
  }
  if (seen.count() >= kEnoughSightings) return {seen, true};
  InferredHolds::Inference inferred = holds_.Infer(id, lock.holds, waits);
  if (inferred.is_from_within) return inferred;
  if (!seen.empty()) return {seen, true};
  return inferred.shares.empty() ? InferredHolds::Inference{seen_in_long_waits} : inferred;
}

void BlameLedger::Settle(const LockId& id, Lock& lock, Instant now, bool is_last,
                         const Output& output) {
  std::vector<AttributedSample> kept;
  std::vector<AttributedSample> short_waits;
  std::vector<SampledSpan> long_waits;
  std::map<int, Instant> last_ends;  // By thread.
  lock.holds = holds_.HoldsOf(id, lock.waits);
  for (const AttributedSample& wait : lock.waits) {
    if (!wait.raw.wait->ended) continue;
    last_ends[wait.raw.tid] = std::max(last_ends[wait.raw.tid], wait.raw.time);
  }
  for (const AttributedSample& wait : lock.waits) {
    const RawSample& raw = wait.raw;
    const Duration length = LengthSoFar(raw);
    const HolderShares holders =
        length >= kOwnHolderFrom ? HoldersOfLongWait(id, lock, wait) : HolderShares();
    if (holders.empty() && length < long_wait::kMinLength) {
      short_waits.push_back(wait);
      continue;
    }
    long_waits.push_back(SampledSpan::Of(raw));
    // The sample of a release may still be on its way.
    const Instant ended = last_ends[raw.tid];
    const bool may_learn = (ended < raw.time || ended > now - kEvidenceMargin / 4) &&
                           now - raw.wait->since < kHolderTimeout;
    if (holders.empty() && may_learn && !is_last) {
      kept.push_back(wait);
    } else {
      Blame(wait, holders, /*is_one_wait=*/true, output);
    }
  }

  if (!short_waits.empty()) {
    auto [holders, is_from_within] = HoldersOfShortWaits(id, lock, short_waits, long_waits);
    // What the lock itself said a batch ago is better than the stacks of its releases.
    const bool was_seen = !lock.usual.empty() && now - lock.last_sighting < kSightingsLast;
    if (is_from_within || (!was_seen && !holders.empty())) {
      lock.usual = std::move(holders);
      lock.usual_since = now;
    }
    const AttributedSample sum = SumOf(short_waits);
    const bool is_new = SampledSpan::Of(sum.raw).start > last_flush_ - kEvidenceMargin;
    if (!is_from_within && !was_seen && is_new && !is_last) {
      kept.push_back(sum);
      kept.back().raw.wait->is_sum = true;
    } else {
      Blame(sum, lock.usual, /*is_one_wait=*/false, output);
    }
  }
  lock.waits = std::move(kept);
  lock.holds.clear();
}

void BlameLedger::Flush(Instant now, bool is_last, const Output& output) {
  if (last_flush_ == Instant{}) last_flush_ = now - 1min;
  std::size_t kept = 0;
  for (auto& [id, lock] : locks_) {
    if (now - lock.usual_since > kHolderTimeout) lock.usual = {};
    Settle(id, lock, now, is_last || kept > kMaxKeptWaits, output);
    kept += lock.waits.size();
    std::erase_if(lock.sightings,
                  [&](const HolderSighting& old) { return old.time < now - kEvidenceMargin; });
  }
  std::erase_if(locks_, [](const auto& entry) {
    const Lock& lock = entry.second;
    return lock.waits.empty() && lock.sightings.empty() && lock.usual.empty();
  });
  holds_.EndBatch(std::min(last_flush_, now - kEvidenceMargin));
  last_flush_ = now;
}

}  // namespace pilotlight
