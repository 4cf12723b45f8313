#include "query/querier.h"

#include <algorithm>
#include <tuple>

#include "profile/labels.h"
#include "profile/notes.h"
#include "profile/translator.h"
#include "query/observation.h"

namespace pilotlight {
namespace {

LabelSetId WithState(Dictionary& dictionary, LabelSetId labels, std::string_view state) {
  return state.empty() ? labels : dictionary.AddLabels({{labels::kState, state}}, labels);
}

void Append(const Profile& part, std::string_view state, Profile& whole) {
  if (!part.range.empty()) whole.range = whole.range.Hull(part.range);
  whole.covered.insert(whole.covered.end(), part.covered.begin(), part.covered.end());
  Unite(whole.covered);
  AddNotes(whole.notes, part.notes);
  Translator translate(part.dictionary, whole.dictionary);
  for (const Profile::Row& row : part.rows) {
    whole.rows.push_back({translate(row.stack),
                          WithState(whole.dictionary, translate(row.labels), state), row.block,
                          row.value});
  }
}

void JoinEqualRows(std::vector<Profile::Row>& rows) {
  const auto key = [](const Profile::Row& row) {
    return std::tuple(row.stack, row.labels, row.block);
  };
  std::ranges::sort(rows, {}, key);
  std::size_t kept = 0;
  for (const Profile::Row& row : rows) {
    if (kept > 0 && key(rows[kept - 1]) == key(row)) {
      rows[kept - 1].value += row.value;
    } else {
      rows[kept++] = row;
    }
  }
  rows.resize(kept);
}

// The rows are a gauge's integrals.
void Average(const Moments& observed, const Split& split, Profile& profile) {
  std::map<Time, std::int64_t> nanos_in;
  for (auto& [stack, labels, block, value] : profile.rows) {
    const auto [known, added] = nanos_in.try_emplace(block);
    if (added) {
      const TimeRange part = split.step == 0ns ? TimeRange() : TimeRange{block, block + split.step};
      known->second = std::max(observed.LengthWithin(part), 1ns).count();
    }
    const std::int64_t nanos = known->second;
    value.sum = (value.sum + (value.sum < 0 ? -nanos : nanos) / 2) / nanos;
    value.variance /= static_cast<double>(nanos);
  }
}

template <class Item>
void Filter(const StackFilter& filter, const Dictionary& dictionary, std::vector<Item>& items) {
  if (filter.empty()) return;
  const std::vector<bool> kept = filter.Kept(dictionary);
  std::erase_if(items, [&kept](const Item& item) { return !kept[Index(item.stack)]; });
}

struct Moment {
  Time time;
  static std::size_t MemoryBytes() { return sizeof(Time); }
};

}  // namespace

Result<Querier> Querier::Open(Source& source, QueryContext context) {
  Querier querier;
  ASSIGN_OR_RETURN(querier.snapshot_, source.TakeSnapshot());
  ASSIGN_OR_RETURN(querier.stored_,
                   querier.snapshot_->Describe({.cancel = context.cancel}, /*with_labels=*/false));
  querier.types_ = WithDerivedTypes(querier.stored_.types);
  querier.held_ = std::make_unique<MemoryReservation>(context.memory);
  querier.context_ = std::move(context);
  return querier;
}

bool Querier::HasType(std::string_view name) const {
  return std::ranges::count(types_, name, &ProfileType::name) != 0;
}

Result<ProfileType> Querier::TypeOf(const Selection& selection) const {
  return ChooseType(types_, selection.type);
}

Result<Selection> Querier::Resolve(const SelectionOptions& options) {
  // Requests that share results must mean the same by "15m".
  ASSIGN_OR_RETURN(const auto now,
                   Cached<Moment>("now", [this] { return Result<Moment>(Moment{now_}); }));
  // Stores keep times to a millisecond, so the first sample may lie just before the start.
  const Time data_start = range().empty() ? now->time : FloorTime(range().from, 1ms);
  Selection selection{options.type, options.where.value_or(Selector()), {}, options.filter};
  selection.own = options.own;
  if (options.from) selection.range.from = options.from->Resolve(now->time, data_start);
  if (options.to) selection.range.to = options.to->Resolve(now->time, data_start);
  // A sender whose clock is ahead must not stretch "the last five minutes" into the future.
  const bool is_recent = options.from && options.from->anchor == TimeSpec::Anchor::kNow;
  if (is_recent && !options.to && range().to > now->time + 1min) selection.range.to = now->time;
  if (options.from && options.to && selection.range.empty()) {
    return Fail(ErrorCode::kUsage, "the range's start ({}) is not before its end ({}); swap them",
                FormatRfc3339(selection.range.from), FormatRfc3339(selection.range.to));
  }
  return selection;
}

Result<std::vector<Subquery>> Querier::Plan(const Selection& selection) {
  ASSIGN_OR_RETURN(const ProfileType type, TypeOf(selection));
  const std::string key = Selection{type.name, selection.selector, selection.range}.Key();
  if (key != planned_) {
    ASSIGN_OR_RETURN(plan_, PlanQuery(*snapshot_, stored_,
                                      {type.name, selection.selector, selection.range,
                                       context_.cancel, context_.memory}));
    planned_ = key;
  }
  return plan_;
}

Result<LabelValueSets> Querier::Labels(const Selection& selection) {
  const Query query{selection.type, selection.selector, selection.range, context_.cancel,
                    context_.memory};
  LabelValueSets labels;
  for (const auto& [part, state] : ExpandDerivedType(stored_, query)) {
    ASSIGN_OR_RETURN(Catalog catalog, snapshot_->Describe(part, /*with_labels=*/true));
    if (!catalog.labels.empty() && !state.empty())
      labels[std::string(labels::kState)].emplace(state);
    for (auto& [name, values] : catalog.labels) labels[name].merge(values);
  }
  return labels;
}

Result<Profile> Querier::Merge(const Selection& selection, const Split& split) {
  return Read(selection, split, /*with_stacks=*/true);
}

Result<Profile> Querier::MergeFunctions(const Selection& selection, Split split) {
  split.by_function = true;
  return Merge(selection, split);
}

Result<Profile> Querier::Totals(const Selection& selection, const Split& split) {
  if (!selection.filter.empty()) return MergeFunctions(selection, split);
  return Read(selection, split, /*with_stacks=*/false);
}

Result<> Querier::MergeInParts(const Selection& selection, const Split& split,
                               const Source::PartVisitor& visit) {
  ASSIGN_OR_RETURN(const std::vector<Subquery> plan, Plan(selection));
  if (plan.size() != 1 || !plan[0].state.empty() ||
      TypeOf(selection)->aggregation != Aggregation::kSum) {
    ASSIGN_OR_RETURN(Profile whole, Merge(selection, split));
    return visit(std::move(whole), /*first=*/true);
  }
  std::size_t folded = 0;
  return snapshot_->MergeInParts(plan[0].query, split, [&](Profile part, bool first) -> Result<> {
    // What the parts are folded into grows with their frames, and not with their stacks.
    constexpr std::size_t kBytesPerFrame = 64;
    folded += part.dictionary.frame_count() * kBytesPerFrame;
    RETURN_IF_ERROR(Hold(folded + part.MemoryBytes()));
    Filter(selection.filter, part.dictionary, part.rows);
    return visit(std::move(part), first);
  });
}

Result<Profile> Querier::Read(const Selection& selection, Split split, bool with_stacks) {
  ASSIGN_OR_RETURN(const std::vector<Subquery> plan, Plan(selection));
  split.integrate =
      TypeOf(selection)->aggregation == Aggregation::kGauge && !selection.while_observed;
  const bool by_state = split.all_labels || std::ranges::count(split.labels, labels::kState) != 0;
  Profile whole{.type = *TypeOf(selection), .step = split.step};
  for (const auto& [query, state] : plan) {
    ASSIGN_OR_RETURN(Profile part, with_stacks ? snapshot_->Merge(query, split)
                                               : snapshot_->Totals(query, split));
    RETURN_IF_ERROR(Hold(whole.MemoryBytes() + part.MemoryBytes()));
    if (plan.size() == 1 && state.empty()) {
      whole = std::move(part);
    } else {
      Append(part, by_state ? state : "", whole);
    }
  }
  if (plan.size() > 1) JoinEqualRows(whole.rows);
  Filter(selection.filter, whole.dictionary, whole.rows);
  if (split.integrate && !whole.rows.empty()) {
    // Memory does not vanish between snapshots, so only time that anybody observed counts.
    ASSIGN_OR_RETURN(const Observation all,
                     Observe(*this, {.type = whole.type.name, .range = selection.range}));
    Average(all.observed, split, whole);
  }
  return whole;
}

Result<Batch> Querier::Samples(const Selection& selection, std::size_t limit) {
  ASSIGN_OR_RETURN(const std::vector<Subquery> plan, Plan(selection));
  Batch whole{.types = {*TypeOf(selection)}};
  for (const auto& [query, state] : plan) {
    ASSIGN_OR_RETURN(const Batch part, snapshot_->Samples(query, limit));
    const std::size_t count = whole.samples.size() + part.samples.size();
    if (count > limit) {
      return Fail(ErrorCode::kTooLarge, "more than {} samples; narrow the time range", limit);
    }
    RETURN_IF_ERROR(Hold(count * sizeof(Sample) + part.dictionary.MemoryBytes()));
    if (!part.range.empty()) whole.range = whole.range.Hull(part.range);
    Translator translate(part.dictionary, whole.dictionary);
    for (const Sample& sample : part.samples) {
      whole.samples.push_back({sample.time, sample.span, 0, translate(sample.stack),
                               WithState(whole.dictionary, translate(sample.labels), state),
                               sample.value});
    }
  }
  if (plan.size() > 1) std::ranges::stable_sort(whole.samples, {}, &Sample::time);
  Filter(selection.filter, whole.dictionary, whole.samples);
  return whole;
}

Result<Querier::Erased> Querier::FindOrCompute(
    std::string_view key, const std::function<Result<Erased>(std::size_t& bytes)>& compute) {
  std::size_t bytes = 0;
  if (!shares_results()) return compute(bytes);
  const std::string full_key = fmt::format("{:?} {}", context_.cache_key, key);
  const auto entry = context_.cache->Keep(full_key, std::make_shared<CachedResult>(), 0);
  std::unique_lock lock(entry->mutex, std::try_to_lock);
  if (!lock) {
    // Whoever is reading may be waiting for this request's memory.
    if (context_.memory != nullptr && context_.memory->is_large()) return compute(bytes);
    lock.lock();
  }
  if (!entry->value) {
    ASSIGN_OR_RETURN(entry->value, compute(bytes));
    context_.cache->Keep(full_key, entry, bytes);
  }
  return entry->value;
}

// A request stays charged for its largest answer, and half again for what is computed from it.
Result<> Querier::Hold(std::size_t bytes) { return held_->GrowTo(bytes + bytes / 2); }

Result<std::vector<Batch>> ReadStoredBatches(Source& source, std::size_t limit) {
  ASSIGN_OR_RETURN(const Catalog catalog, source.Describe({}, /*with_labels=*/false));
  std::vector<Batch> batches;
  for (const ProfileType& type : catalog.types) {
    ASSIGN_OR_RETURN(batches.emplace_back(), source.Samples({.type = type.name}, limit));
    batches.back().range = catalog.range;
  }
  return batches;
}

}  // namespace pilotlight
