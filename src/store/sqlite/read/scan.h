#pragma once

#include <functional>

#include "store/sqlite/read/snapshot.h"

namespace pilotlight::store {

// Walks the chunks of one snapshot that a query needs.
class Scan {
 public:
  using SeriesById = std::map<std::int64_t, Series>;

  // The chunks of one partition that share a dictionary.
  struct Group {
    Partition& partition;
    bool is_head;  // Then no rollup has its samples, and the plan does not apply.
    std::int64_t dictionary;
    const SeriesById& series;
    std::span<const ChunkRef> chunks;
  };

  // An empty `type` is every type. Single samples are preferred if `wants_samples`, or if the query
  // or the split asks for a label that rollups lack.
  Scan(Snapshot& snapshot, std::string type, const Query& query, const Split& split,
       bool wants_samples = false);

  // `layers` are those to take from rollups, the one with the values first.
  Result<> ForEachGroup(std::span<const Layer> layers,
                        const std::function<Result<>(const Group&)>& visit);

  // Reads the group's dictionary, and the late names for its binaries into names().
  Result<DecodedDictionary> ReadDictionary(const Group& group);
  const NameTable& names() const { return names_; }

  // All labels of a row, if the selector takes them.
  std::optional<std::span<const LabelText>> Select(const Series& series, std::string_view of_row);

  // The time that a single sample stands for, which is never empty. Sums that format 1 has rolled
  // up are instants, or a range would count them both in a cell and by their span.
  static TimeRange SpanOf(const Group& group, const Series& series, Time time, Duration span);
  // Whether a chunk's single samples count only where the plan says so, since rollups have them
  // too.
  static bool IsRolledUp(const Group& group, const ChunkRef& ref) {
    return !group.is_head && ref.layer != Layer::kLongSamples;
  }
  // The part of the query's range that a chunk of single samples may answer for.
  TimeRange RangeFor(const ChunkRef& ref) const {
    return ref.layer == Layer::kLongSamples ? plan_.range().Intersect(ref.range) : plan_.range();
  }
  // Whether a sample of this chunk answers for any of its span.
  bool TakesSample(const Group& group, const ChunkRef& ref, TimeRange span) const;
  // Whether the tier's cell that holds `time` is part of the answer.
  bool TakesCell(Tier tier, Time time);

  const TierPlan& plan() const { return plan_; }
  // These two are complete after ForEachGroup.
  TimeRange observed() const { return observed_; }
  std::vector<std::string> Notes() const;

 private:
  Result<> ScanPart(const Part& part, Partition& partition, std::span<const Layer> layers,
                    const std::function<Result<>(const Group&)>& visit);
  std::vector<std::pair<Tier, Layer>> LayersToRead(const Part& part,
                                                   std::span<const Layer> layers) const;
  // Both find the chunks that the query may need, and their series.
  Result<> SelectAmongAll(const Part& part, Partition& partition, std::span<const Layer> layers,
                          std::vector<ChunkRef>& chunks, SeriesById& series) const;
  Result<> SelectByIndex(const Part& part, Partition& partition, std::span<const Layer> layers,
                         std::vector<ChunkRef>& chunks, SeriesById& series) const;
  bool MayMatch(const Series& series) const;

  Snapshot& snapshot_;
  std::string type_;
  const Query& query_;
  const Split split_;
  MemoryReservation memory_;             // For the lists of one part's chunks and series.
  std::set<std::string> missed_labels_;  // Asked for, and dropped by some rollup in the range.
  TierPlan plan_;
  NameTable names_;
  std::set<std::string, std::less<>> named_files_;
  std::vector<LabelText> label_buffer_;
  TimeRange observed_ = TimeRange::None();
  TimeRange rounded_ = TimeRange::None();     // Minutes that were taken though they do not fit.
  TimeRange unlabelled_ = TimeRange::None();  // Cells that were taken without `missed_labels_`.
};

}  // namespace pilotlight::store
