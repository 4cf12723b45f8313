#include "store/sqlite/read/scan.h"

#include <algorithm>

#include "store/aggregator.h"
#include "store/packed_labels.h"
#include "store/sqlite/format/series_index.h"

namespace pilotlight::store {
namespace {

bool AsksFor(const std::string& label, const Query& query, const Split& split) {
  return split.all_labels || query.selector.Mentions(label) ||
         std::ranges::count(split.labels, label) != 0;
}

// Those of the sorted `ids` that lie `within`, as runs without gaps.
std::vector<IdRange> Runs(std::span<const std::int64_t> ids, IdRange within) {
  std::vector<IdRange> runs;
  for (auto id = std::ranges::lower_bound(ids, within.first); id != ids.end() && *id < within.end;
       ++id) {
    if (runs.empty() || runs.back().end < *id) runs.push_back({*id});
    runs.back().end = *id + 1;
  }
  return runs;
}

std::set<std::string> MissedLabels(const Snapshot& snapshot, const Query& query,
                                   const Split& split) {
  std::set<std::string> missed;
  for (const Part& part : snapshot.parts) {
    if (part.range.Intersect(query.range).empty()) continue;
    for (const std::string& name : part.dropped_labels) {
      if (AsksFor(name, query, split)) missed.insert(name);
    }
  }
  return missed;
}

std::vector<TimeRange> WithoutSamples(const Snapshot& snapshot) {
  TimeSet gone;
  gone.Add({.to = snapshot.sample_horizon});
  for (const Part& part : snapshot.parts) {
    if (part.kind == Part::Kind::kSamples && part.state != Part::State::kLive) {
      gone.Add(part.range);
    }
  }
  return gone.Ranges();
}

}  // namespace

Scan::Scan(Snapshot& snapshot, std::string type, const Query& query, const Split& split,
           bool wants_samples)
    : snapshot_(snapshot),
      type_(std::move(type)),
      query_(query),
      split_(split),
      memory_(query.memory),
      missed_labels_(MissedLabels(snapshot, query, split)),
      plan_(query.range.Intersect({.from = snapshot.horizon}), split, WithoutSamples(snapshot),
            wants_samples || !missed_labels_.empty()) {}

Result<> Scan::ForEachGroup(std::span<const Layer> layers,
                            const std::function<Result<>(const Group&)>& visit) {
  for (const Part& part : snapshot_.parts) {
    if (query_.cancel.stop_requested()) return Cancelled();
    if (part.state != Part::State::kLive || part.range.Intersect(plan_.range()).empty()) continue;
    if (part.kind == Part::Kind::kSamples && !plan_.Needs(Tier::kSamples, part.range)) continue;
    RETURN_IF_ERROR(snapshot_.ReadPart(
        part, [&](Partition& partition) { return ScanPart(part, partition, layers, visit); }));
  }
  return {};
}

Result<> Scan::ScanPart(const Part& part, Partition& partition, std::span<const Layer> layers,
                        const std::function<Result<>(const Group&)>& visit) {
  std::vector<ChunkRef> chunks;
  SeriesById series;
  const bool is_head = part.kind == Part::Kind::kHead;
  const bool is_indexed = !is_head && partition.spreads_sums();
  RETURN_IF_ERROR(is_indexed ? SelectByIndex(part, partition, layers, chunks, series)
                             : SelectAmongAll(part, partition, layers, chunks, series));
  constexpr std::size_t kSeriesBytes = 320;
  RETURN_IF_ERROR(
      memory_.GrowTo(3 * chunks.size() * sizeof(ChunkRef) + series.size() * kSeriesBytes));
  for (const Tier tier : kRollupTiers) {
    if (part.kind == Part::Kind::kRollup && !missed_labels_.empty() &&
        plan_.Needs(tier, part.range)) {
      unlabelled_ = unlabelled_.Hull(part.range.Intersect(plan_.range()));
    }
  }

  std::map<std::int64_t, std::vector<ChunkRef>> by_dictionary;
  std::ranges::sort(chunks, {}, &ChunkRef::id);
  for (const ChunkRef& ref : chunks) by_dictionary[series[ref.series].dictionary].push_back(ref);
  for (const auto& [dictionary, refs] : by_dictionary) {
    RETURN_IF_ERROR(visit({partition, is_head, dictionary, series, refs}));
  }
  ASSIGN_OR_RETURN(const TimeRange seen,
                   snapshot_.ObservedRange(part, partition, type_, plan_.range()));
  observed_ = observed_.Hull(seen);
  return {};
}

std::vector<std::pair<Tier, Layer>> Scan::LayersToRead(const Part& part,
                                                       std::span<const Layer> layers) const {
  if (part.kind != Part::Kind::kRollup) return {{Tier::kSamples, Layer::kStacks}};
  std::vector needed{std::pair(Tier::kSamples, Layer::kLongSamples)};
  for (const Tier tier : kRollupTiers) {
    if (!plan_.Needs(tier, part.range)) continue;
    for (const Layer layer : layers) needed.emplace_back(tier, layer);
  }
  return needed;
}

Result<> Scan::SelectAmongAll(const Part& part, Partition& partition, std::span<const Layer> layers,
                              std::vector<ChunkRef>& chunks, SeriesById& series) const {
  ASSIGN_OR_RETURN(series, partition.ReadSeries());
  std::erase_if(series, [&](const auto& entry) { return !MayMatch(entry.second); });
  if (series.empty()) return {};
  const std::int64_t last_id = snapshot_.LastChunkId(part);
  const auto take = [&](const ChunkRef& ref) {
    if (ref.id > last_id || !series.contains(ref.series)) return;
    if (part.kind == Part::Kind::kHead || plan_.Needs(ref.tier, ref.range)) chunks.push_back(ref);
  };
  TimeRange range = plan_.range();
  // Any earlier chunk of such a head may have a sum that reaches into the range.
  if (part.kind == Part::Kind::kHead && !partition.spreads_sums()) range.from = Time::min();
  for (const auto& [tier, layer] : LayersToRead(part, layers)) {
    RETURN_IF_ERROR(partition.ListChunks(tier, layer, range, {}, take));
  }
  return {};
}

Result<> Scan::SelectByIndex(const Part& part, Partition& partition, std::span<const Layer> layers,
                             std::vector<ChunkRef>& chunks, SeriesById& series) const {
  ASSIGN_OR_RETURN(const auto found, FindSeries(partition, query_.selector));
  if (found && found->empty()) return {};
  ASSIGN_OR_RETURN(const auto groups, ReadSeriesGroups(partition, type_));
  std::vector<std::int64_t> ids;
  const auto take = [&](const ChunkRef& ref) {
    if (ref.layer != Layer::kLongSamples && !plan_.Needs(ref.tier, ref.range)) return;
    chunks.push_back(ref);
    ids.push_back(ref.series);
  };
  for (const auto& [tier, layer] : LayersToRead(part, layers)) {
    for (const SeriesGroup& group : groups) {
      // All layers of a tier come from the same series.
      const bool by_aggregates =
          tier != Tier::kSamples && group.HasAggregates(tier, layers.front()) &&
          std::ranges::none_of(group.omitted,
                               [&](const auto& name) { return AsksFor(name, query_, split_); });
      const IdRange all = by_aggregates ? group.aggregates : group.members;
      for (const IdRange run : found ? Runs(*found, all) : std::vector{all}) {
        RETURN_IF_ERROR(partition.ListChunks(tier, layer, plan_.range(), run, take));
      }
    }
  }
  std::ranges::sort(ids);
  ASSIGN_OR_RETURN(series, partition.ReadSeries(Runs(ids, {})));
  const auto is_missing = [&](std::int64_t id) { return !series.contains(id); };
  if (std::ranges::any_of(ids, is_missing))
    return partition.database().Damaged("a series is missing");
  std::erase_if(series, [&](const auto& entry) { return !MayMatch(entry.second); });
  std::erase_if(chunks, [&](const ChunkRef& ref) { return is_missing(ref.series); });
  return {};
}

bool Scan::MayMatch(const Series& series) const {
  if (!type_.empty() && series.type.name != type_) return false;
  const std::vector<LabelText> labels = UnpackLabels(series.labels);
  return std::ranges::all_of(query_.selector.matchers, [&](const Matcher& matcher) {
    const LabelText* label = FindLabel(labels, matcher.name());
    return label == nullptr || matcher.Matches(label->value);
  });
}

std::optional<std::span<const LabelText>> Scan::Select(const Series& series,
                                                       std::string_view of_row) {
  label_buffer_.clear();
  UnpackLabels(series.labels, label_buffer_);
  UnpackLabels(of_row, label_buffer_);
  for (const Matcher& matcher : query_.selector.matchers) {
    const LabelText* label = FindLabel(label_buffer_, matcher.name());
    if (!matcher.Matches(label != nullptr ? label->value : "")) return std::nullopt;
  }
  return label_buffer_;
}

TimeRange Scan::SpanOf(const Group& group, const Series& series, Time time, Duration span) {
  if (series.is_gauge()) return {time, time + std::clamp<Duration>(span, 1ms, kMaxGaugeSpan)};
  const bool spreads = group.is_head || group.partition.spreads_sums();
  return {time, time + (spreads ? std::max(span, 1ns) : 1ns)};
}

bool Scan::TakesSample(const Group& group, const ChunkRef& ref, TimeRange span) const {
  span = span.Intersect(RangeFor(ref));
  return !span.empty() && (!IsRolledUp(group, ref) || plan_.Needs(Tier::kSamples, span));
}

bool Scan::TakesCell(Tier tier, Time time) {
  const TimeRange cell = CellOf(tier, time);
  if (cell.Intersect(plan_.range()).empty() || plan_.TierAt(time) != tier) return false;
  if (plan_.Fits(cell)) return true;
  rounded_ = rounded_.Hull(cell);
  // Rates divide by this, so it must hold all that the minute is spread over.
  observed_ = observed_.Hull(cell.Intersect(plan_.range()));
  return true;
}

Result<DecodedDictionary> Scan::ReadDictionary(const Group& group) {
  ASSIGN_OR_RETURN(DecodedDictionary dictionary, group.partition.ReadDictionary(group.dictionary));
  for (const std::string_view file_id : dictionary.FileIds()) {
    if (named_files_.emplace(file_id).second) {
      RETURN_IF_ERROR(snapshot_.ReadNames(file_id, names_));
    }
  }
  return dictionary;
}

std::vector<std::string> Scan::Notes() const {
  std::vector<std::string> notes;
  if (!rounded_.empty()) notes.push_back(RoundedNote(rounded_.to));
  if (!unlabelled_.empty()) {
    const std::vector<TimeRange> gone = WithoutSamples(snapshot_);
    notes.push_back(UnlabelledNote({missed_labels_.begin(), missed_labels_.end()},
                                   std::min(unlabelled_.to, gone.back().to)));
  }
  for (const Part& part : snapshot_.parts) {
    if (part.state != Part::State::kDamaged || part.kind == Part::Kind::kSamples ||
        part.range.Intersect(plan_.range()).empty()) {
      continue;
    }
    notes.push_back(part.kind == Part::Kind::kHead
                        ? fmt::format("{} is damaged, so its samples are missing", part.path)
                        : fmt::format("{} is damaged, so samples from {} to {} are missing",
                                      part.path, FormatRfc3339(part.range.from),
                                      FormatRfc3339(part.range.to)));
  }
  return notes;
}

}  // namespace pilotlight::store
