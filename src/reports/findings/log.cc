#include "reports/findings/log.h"

#include <algorithm>

#include "base/hash.h"
#include "profile/labels.h"
#include "profile/notes.h"
#include "query/measures.h"
#include "query/moments.h"
#include "reports/findings/ranking.h"

namespace pilotlight {
namespace {

using Kind = Finding::Kind;

constexpr Duration kBlock = 10min;
constexpr Duration kProbation = 15min;  // In which more data may show a finding to be wrong.
constexpr Duration kQuick = 500ms;      // A request does not wait for a longer search.
constexpr Duration kLongestRegression = 24h;
constexpr std::size_t kMaxEntries = 5000;

// A sender whose clock is ahead does not move the present.
TimeRange DataRange(const Querier& querier) {
  const TimeRange all = querier.range();
  return all.empty() ? all : TimeRange{FloorTime(all.from, 1ms), std::min(all.to, Now() + 1min)};
}

// They change whenever samples arrive, from whichever writer.
Result<std::map<Time, std::uint64_t>> ReadDigests(Querier& querier, TimeRange range) {
  std::map<Time, std::uint64_t> digests;
  range = {FloorTime(range.from, kBlock), FloorTime(range.to - 1ns, kBlock) + kBlock};
  for (const ProfileType& type : querier.types()) {
    // Captured waits come in the same batches as CPU time.
    if (type.is_measure() || (ComesFromSwitches(type.name) && type.name != "lock")) continue;
    ASSIGN_OR_RETURN(const Profile totals,
                     querier.Totals({.type = type.name, .range = range, .while_observed = true},
                                    {.step = kBlock, .spread = true}));
    for (const Profile::Row& row : totals.rows) {
      digests[row.block] = MixHash(digests[row.block], static_cast<std::uint64_t>(row.value.sum));
    }
  }
  return digests;
}

bool IsPlain(const Selection& selection) {
  return selection.type.empty() && selection.filter.empty() && !selection.own.pattern &&
         !AsksForProfiler(selection.selector) &&
         std::ranges::all_of(selection.selector.matchers, [](const Matcher& each) {
           return each.name() == labels::kService || each.name() == labels::kNamespace;
         });
}

// These are judged from their start, whatever range is searched.
bool LooksBack(const Finding& finding) {
  return finding.kind == Kind::kLeak || finding.kind == Kind::kRegression;
}

bool HasSameSubject(const Finding& left, const Finding& right) {
  if (left.type == right.type && left.function == right.function) return true;
  // The evidence for a leak can move to a better gauge, or between a caller and its callee.
  const auto covers = [](const Finding& one, const Finding& other) {
    return other.function.empty() || std::ranges::count(one.stack, other.function) != 0;
  };
  return left.kind == Kind::kLeak && left.unit == right.unit &&
         (covers(left, right) || covers(right, left));
}

bool IsSame(const Finding& left, const Finding& right) {
  const Duration gap = left.kind == Kind::kSpike || LooksBack(left) ? 0s : 1min;
  return left.kind == right.kind && left.service == right.service && HasSameSubject(left, right) &&
         left.range.from < right.range.to + gap && right.range.from < left.range.to + gap;
}

// Whether the search saw all that `old` rests on, so that its silence refutes it.
bool WasJudged(const Finding& old, Time found, TimeRange searched, bool is_newest) {
  if (old.range.Intersect(searched) == old.range) return true;
  if (!is_newest || old.range.Intersect(searched).empty()) return false;
  if (old.kind == Kind::kRegression) {
    // A rolling deploy dates from the first host's restart, and its finding from the last's.
    return std::min(old.range.from, old.base_range.to) >= searched.from - kDeployJudgedFor;
  }
  return old.kind == Kind::kLeak && found + kProbation > searched.to;
}

// Gives `fresh` the time of `old` that lay outside the search.
void Extend(Finding& fresh, const Finding& old, TimeRange searched) {
  const TimeRange seen = searched.Hull(fresh.range);
  const Duration outside = old.range.length() - old.range.Intersect(seen).length();
  if (outside <= 0ns) return;
  const double part = ToSeconds(outside) / ToSeconds(old.range.length());
  if (old.range.from < seen.from) fresh.range.from = old.range.from;
  if (old.range.to > seen.to) {
    fresh.range.to = old.range.to;
    fresh.ongoing = old.ongoing;
  }
  fresh.cost += part * old.cost;
  if (fresh.unit != "nanoseconds") return;
  const Estimate earlier = old.size.Times(part);
  fresh.size = {fresh.size.value + earlier.value, fresh.size.low + earlier.low,
                fresh.size.high + earlier.high};
}

// A regression stands until its service is deployed again.
void ExtendRegression(Finding& old, const Findings& fresh) {
  const auto deploy = fresh.deploys.find(old.service);
  Time end = std::min(fresh.range.to, old.range.from + kLongestRegression);
  if (deploy != fresh.deploys.end() && deploy->second > old.range.from + 1min) {
    end = std::min(end, deploy->second);
  }
  if (end > old.range.to) {
    old.cost *= ToSeconds(end - old.range.from) / ToSeconds(old.range.length());
    old.range.to = end;
  }
  old.ongoing = end == fresh.range.to;
}

}  // namespace

Duration FindingLog::last_cost() const {
  const std::scoped_lock lock(mutex_);
  return last_cost_;
}

std::vector<Finding> FindingLog::Standing(Time now) const {
  // Longer than between two searches. Without new samples, nothing else would end a finding.
  constexpr Duration kStale = 7min;
  std::vector<Finding> standing;
  std::unique_lock lock(mutex_);
  for (const auto& [finding, found] : entries_) {
    const bool is_event = finding.kind == Kind::kOom || finding.kind == Kind::kStall;
    if ((finding.ongoing || is_event) && finding.range.to > now - kStale) {
      standing.push_back(finding);
    }
  }
  lock.unlock();
  RankFindings(standing);
  return standing;
}

Result<> FindingLog::Refresh(Querier& querier) {
  TimeRange range = DataRange(querier);
  if (range.empty()) return {};
  {
    const std::scoped_lock lock(mutex_);
    range.from =
        std::max(range.from, newest_.range.empty() ? range.to - 1h : newest_.range.to - kBlock);
  }
  return Update(querier, range, /*newest_too=*/true);
}

Result<> FindingLog::Update(Querier& querier, TimeRange range, bool newest_too) {
  if (range.empty()) return {};
  const TimeRange all = DataRange(querier);
  ASSIGN_OR_RETURN(const Digests digests, ReadDigests(querier, range));
  std::vector<TimeRange> changed;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [block, digest] : digests) {
      const auto known = digests_.find(block);
      const bool is_newest = block + kBlock >= newest_.range.to;
      if ((known == digests_.end() || known->second != digest) && (newest_too || !is_newest)) {
        changed.push_back(all.Intersect({block, block + kBlock}));
      }
    }
  }
  const Moments stale(std::move(changed));
  for (const TimeRange part : stale.ranges()) {
    const bool is_newest = part.to == all.to;
    const auto start = std::chrono::steady_clock::now();
    ASSIGN_OR_RETURN(
        Findings fresh,
        QueryFindings(querier, {.range = is_newest ? WithLatestFindings(part) : part}));
    const std::scoped_lock lock(mutex_);
    if (is_newest && fresh.range.to < newest_.range.to) continue;  // Another request came later.
    if (is_newest && part.length() <= 2 * kBlock)
      last_cost_ = std::chrono::steady_clock::now() - start;
    for (const auto& [block, digest] : digests) {
      if (!part.Intersect({block, block + kBlock}).empty()) digests_[block] = digest;
    }
    Apply(std::move(fresh), is_newest);
  }
  const std::scoped_lock lock(mutex_);
  digests_.erase(digests_.begin(), digests_.lower_bound(all.from - kBlock));
  std::erase_if(entries_, [&](const Entry& each) { return each.finding.range.to < all.from; });
  return {};
}

// What was found a moment ago is judged again as a whole.
TimeRange FindingLog::WithLatestFindings(TimeRange range) const {
  const std::scoped_lock lock(mutex_);
  const Time earliest = range.to - kProbation;
  range.from = std::min(range.from, range.to - 2min);
  for (const auto& [finding, found] : entries_) {
    if (!LooksBack(finding) && finding.range.to > earliest) {
      range.from = std::min(range.from, std::max(finding.range.from, earliest));
    }
  }
  return range;
}

void FindingLog::Apply(Findings fresh, bool is_newest) {
  const TimeRange searched = fresh.range;
  std::vector<Entry> kept;
  kept.reserve(fresh.findings.size() + entries_.size());
  for (Finding& finding : fresh.findings) kept.push_back({std::move(finding), searched.to});
  const std::span<Entry> added(kept.data(), kept.size());
  for (Entry& old : entries_) {
    const auto same = std::ranges::find_if(
        added, [&](const Entry& each) { return IsSame(each.finding, old.finding); });
    if (same != added.end()) {
      Extend(same->finding, old.finding, searched);
      same->found = std::min(same->found, old.found);
      continue;
    }
    if (WasJudged(old.finding, old.found, searched, is_newest)) continue;
    if (is_newest && old.finding.ongoing && old.finding.kind == Kind::kRegression) {
      ExtendRegression(old.finding, fresh);
    } else if (is_newest) {
      old.finding.ongoing = false;
    }
    kept.push_back(std::move(old));
  }
  std::ranges::stable_sort(kept, std::greater(), [](auto& each) { return each.finding.range.to; });
  if (kept.size() > kMaxEntries) {
    digests_.erase(digests_.begin(), digests_.upper_bound(kept[kMaxEntries].finding.range.to));
    kept.resize(kMaxEntries);
  }
  entries_ = std::move(kept);

  std::erase_if(notes_,
                [&](const auto& note) { return searched.Intersect(note.first) == note.first; });
  const bool is_long = searched.length() > 2 * kProbation;
  for (const Unsearched& each : fresh.unsearched) {
    // A finder that gave up is not run on that time again.
    if ((is_long || !is_newest) && std::ranges::count(each.services, ServiceId()) != 0) {
      notes_.emplace_back(searched,
                          fmt::format("could not look for {}: {}", each.sought, each.reason));
    }
  }
  if (is_long) {
    for (std::string& note : fresh.notes) notes_.emplace_back(searched, std::move(note));
    fresh.notes.clear();
  }
  fresh.findings.clear();
  if (is_newest) newest_ = std::move(fresh);
}

Result<Findings> FindingLog::Answer(Querier& querier, const Selection& selection) {
  const TimeRange all = DataRange(querier);
  const TimeRange range = querier.range().Intersect(selection.range);
  // One service is quicker to search than all of them, and the past is not watched.
  const bool is_cheaper_alone = !selection.selector.matchers.empty() && range.length() > 61min;
  if (!IsPlain(selection) || range.empty() || range.to > all.to ||
      range.to + 1min < Present(querier) || is_cheaper_alone) {
    return QueryFindings(querier, selection);
  }
  RETURN_IF_ERROR(Update(querier, {range.from, all.to}, /*newest_too=*/last_cost() < kQuick));

  const auto is_selected = [&](const ServiceId& service) {
    return std::ranges::all_of(selection.selector.matchers, [&](const Matcher& each) {
      return each.Matches(each.name() == labels::kService ? service.name : service.name_space);
    });
  };
  std::unique_lock lock(mutex_);
  Findings answer = newest_;
  answer.range = all.Intersect(selection.range).Intersect({.to = newest_.range.to});
  for (const auto& [finding, found] : entries_) {
    if (is_selected(finding.service) && !finding.range.Intersect(range).empty()) {
      answer.findings.push_back(finding);
    }
  }
  for (const auto& [searched, note] : notes_) {
    if (range.from < searched.to - std::min<Duration>(searched.length() / 2, 61min)) {
      AddNote(answer.notes, note);
    }
  }
  lock.unlock();
  if (answer.range.empty()) return QueryFindings(querier, selection);
  for (Unsearched& each : answer.unsearched) {
    std::erase_if(each.services, [&](const ServiceId& service) {
      return service != ServiceId() && !is_selected(service);
    });
  }
  std::erase_if(answer.unsearched, [](const Unsearched& each) { return each.services.empty(); });
  RankFindings(answer.findings);
  RETURN_IF_ERROR(NoteEmptySelection(querier, selection, answer));
  return answer;
}

}  // namespace pilotlight
