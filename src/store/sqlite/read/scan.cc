#include "store/sqlite/read/scan.h"

#include <algorithm>

#include "store/aggregator.h"
#include "store/packed_labels.h"

namespace pilotlight::store {
namespace {

std::set<std::string> MissedLabels(const Snapshot& snapshot, const Query& query,
                                   const Split& split) {
  std::set<std::string> missed;
  for (const Part& part : snapshot.parts) {
    if (part.range.Intersect(query.range).empty()) continue;
    for (const std::string& name : part.dropped_labels) {
      if (split.all_labels || query.selector.Mentions(name) ||
          std::ranges::count(split.labels, name) != 0) {
        missed.insert(name);
      }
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
  ASSIGN_OR_RETURN(auto series, partition.ReadSeries());
  std::erase_if(series, [&](const auto& entry) { return !MayMatch(entry.second); });
  ASSIGN_OR_RETURN(std::vector<ChunkRef> chunks, ListChunks(part, partition, layers, series));

  std::map<std::int64_t, std::vector<ChunkRef>> by_dictionary;
  std::ranges::sort(chunks, {}, &ChunkRef::id);
  for (const ChunkRef& ref : chunks) by_dictionary[series[ref.series].dictionary].push_back(ref);
  const TimeRange rounded_before = std::exchange(rounded_, TimeRange::None());
  for (const auto& [dictionary, refs] : by_dictionary) {
    RETURN_IF_ERROR(visit({partition, part.kind == Part::Kind::kHead, dictionary, series, refs}));
  }
  // Rates divide by the range, so it grows with the minutes at its ends.
  for (const TimeRange range : {plan_.range(), rounded_}) {
    if (range.empty()) continue;
    ASSIGN_OR_RETURN(const TimeRange seen, snapshot_.ObservedRange(part, partition, type_, range));
    observed_ = observed_.Hull(seen);
  }
  rounded_ = rounded_.Hull(rounded_before);
  return {};
}

Result<std::vector<ChunkRef>> Scan::ListChunks(const Part& part, Partition& partition,
                                               std::span<const Layer> layers,
                                               const std::map<std::int64_t, Series>& series) {
  std::vector<ChunkRef> chunks;
  const std::int64_t last_id = snapshot_.LastChunkId(part);
  const auto take = [&](const ChunkRef& ref) {
    if (ref.id > last_id || !series.contains(ref.series)) return;
    if (part.kind == Part::Kind::kHead || plan_.Needs(ref.tier, ref.range)) chunks.push_back(ref);
  };
  if (part.kind != Part::Kind::kRollup) {
    if (series.empty()) return chunks;
    RETURN_IF_ERROR(partition.ListChunks(Tier::kSamples, Layer::kStacks, plan_.range(), take));
    return chunks;
  }
  for (const Tier tier : kRollupTiers) {
    if (!plan_.Needs(tier, part.range)) continue;
    if (!missed_labels_.empty()) {
      unlabelled_ = unlabelled_.Hull(part.range.Intersect(plan_.range()));
    }
    if (series.empty()) continue;
    for (const Layer layer : layers) {
      RETURN_IF_ERROR(partition.ListChunks(tier, layer, plan_.range(), take));
    }
  }
  return chunks;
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

bool Scan::TakesCell(Tier tier, Time time) {
  const TimeRange cell = CellOf(tier, time);
  if (cell.Intersect(plan_.range()).empty() || plan_.TierAt(time) != tier) return false;
  if (!plan_.Fits(cell)) rounded_ = rounded_.Hull(cell);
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
