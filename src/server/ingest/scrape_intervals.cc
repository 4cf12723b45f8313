#include "server/ingest/scrape_intervals.h"

#include <algorithm>

namespace pilotlight {
namespace {

constexpr Duration kMinInterval = 500ms;  // Closer snapshots are parts of one.
constexpr Duration kMaxInterval = 1h;
constexpr Duration kMaxFirstInterval = 2min;  // A longer one is believed once it repeats.
constexpr int kMaxIntervalsHeld = 4;          // After a longer silence, the sender was away.

// Spans end on whole seconds, so that a query by seconds finds their ends.
Time CeilSecond(Time time) { return FloorTime(time - 1ns, 1s) + 1s; }

Query QueryFor(const Dictionary& dictionary, LabelSetId sender, const ProfileType& type) {
  Query query{.type = type.name};
  for (const Label label : dictionary[sender]) {
    query.selector.matchers.push_back(
        Matcher::Equal(dictionary[label.name], dictionary[label.value]));
  }
  return query;
}

}  // namespace

// If the store cannot answer, the write that follows fails too.
Time ScrapeIntervals::StoredUntil(const Query& query) {
  Time end = query.range.from;
  const Result<Profile> stored = source_.Totals(query, {.step = 1s, .all_labels = true});
  if (!stored) return end;
  const Dictionary& dictionary = stored->dictionary;
  const auto is_public = [&](Label label) { return !dictionary[label.name].starts_with("__"); };
  for (const Profile::Row& row : stored->rows) {
    // With more labels, it is another sender's.
    if (std::ranges::count_if(dictionary[row.labels], is_public) !=
        std::ssize(query.selector.matchers)) {
      continue;
    }
    end = std::max(end, row.block + 1s);
  }
  return end;
}

ScrapeIntervals::Sender ScrapeIntervals::Advance(Sender sender, Time taken, Query query) {
  const Duration gap = taken - sender.taken;
  const Duration interval = sender.gap != 0ns          ? std::min(gap, sender.gap)
                            : gap <= kMaxFirstInterval ? gap
                                                       : kDefaultSpan;
  Time from = sender.held.to;
  // A sender that keeps its pace had no time for a snapshot that we did not see.
  if (sender.shared || std::chrono::abs(gap - sender.gap) > gap / 4) {
    query.range = {FloorTime(from, 1s), taken + 2 * interval};
    const Time stored = query.range.empty() ? from : StoredUntil(query);
    sender.shared |= stored > CeilSecond(from);
    if (sender.shared) from = std::max(from, stored);
  }
  if (taken - from > (kMaxIntervalsHeld - 1) * interval) from = taken;
  return {taken, {from, std::max(CeilSecond(taken + interval), from + 1ms)}, gap, sender.shared};
}

void ScrapeIntervals::Apply(Push& push) {
  Batch& batch = push.batch;
  for (Push::Part& part : push.parts) {
    if (part.has_duration) continue;
    const auto samples = std::span(batch.samples).subspan(part.begin, part.end - part.begin);
    const auto gauge = std::ranges::find(samples, Aggregation::kGauge, [&](const Sample& sample) {
      return batch.types[sample.type].aggregation;
    });
    if (gauge == samples.end()) continue;
    const Query query = QueryFor(batch.dictionary, part.sender, batch.types[gauge->type]);
    const Hash128 key = Hash128::Of(query.type + query.selector.ToString());
    const Time taken = part.range.from;
    const Sender fresh{taken, {taken, CeilSecond(taken + kDefaultSpan)}};

    std::unique_lock lock(mutex_);
    Sender sender = senders_.try_emplace(key, fresh).first->second;
    lock.unlock();
    const Duration gap = taken - sender.taken;
    if (std::chrono::abs(gap) > kMaxInterval) {
      sender = fresh;
    } else if (gap >= kMinInterval) {
      sender = Advance(sender, taken, query);
    }
    part.range = sender.held;
    if (taken <= sender.taken - kMinInterval) {  // It was overtaken on the way.
      part.range = {taken, taken + (sender.gap != 0ns ? sender.gap : kDefaultSpan)};
    }
    for (Sample& sample : samples) {
      sample.time = part.range.from;
      sample.span = part.range.length();
    }

    lock.lock();
    const Time now = sender.seen = Now();
    senders_[key] = sender;
    if (std::chrono::abs(now - last_sweep_) < 1min) continue;
    last_sweep_ = now;
    std::erase_if(senders_, [now](const auto& entry) {
      return std::chrono::abs(now - entry.second.seen) > kMaxInterval;
    });
  }
}

}  // namespace pilotlight
