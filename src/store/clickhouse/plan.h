#pragma once

// Which rows answer a query.

#include <string>
#include <vector>

#include "profile/query.h"
#include "store/clickhouse/spread_sql.h"
#include "store/clickhouse/view.h"
#include "store/tier_plan.h"

namespace pilotlight::store::clickhouse {

// Each sample that a query selects is in just one of the sets of rows below. Those take the
// condition for its types, and include that for its selector.
class Plan {
 public:
  struct Samples {
    SampleRows rows;
    TimeRange range;  // The part of their spans that counts.
  };

  Plan(const Schema& schema, const View& view, const Query& query, const Split& split,
       bool with_stacks);

  // The query's range, without what has expired.
  TimeRange range() const { return range_; }

  // Single samples, for what is not rolled up and for the edges that no cell fits.
  std::vector<Samples> SamplesOf(std::string_view types, Aggregation aggregation) const;
  // All single samples that are kept, whatever the rollups have.
  std::vector<SampleRows> KeptSamples(std::string_view types) const;
  // "TABLE WHERE ...", for the cells that lie within the range and a block. Empty if none do.
  std::string Cells(std::string_view types) const;
  // The same for the other minutes that the range touches, of the days that have lost their
  // samples. The reader must spread them.
  std::string LooseMinutes(std::string_view types) const;

  // The batches that are in no run, if any reach `range`: their rows of `kind`.
  std::optional<SampleRows> Pending(RowKind kind, std::string_view types) const;
  // "TABLE WHERE ...", for all that the runs have watched. Empty if there are none, as is the next.
  std::string Watched() const;
  // The same for the spans of their samples that reach the range's minutes.
  std::string Coverage(std::string_view types) const;

  std::span<const Run> whole_runs() const { return whole_.runs; }
  std::span<const Run> sealed_runs() const { return sealed_.runs; }
  // The end of the last day in the range that has lost its samples.
  std::optional<Time> samples_from() const;
  // Those that the query names, but that such days lack.
  std::vector<std::string> lost_labels() const { return LabelsLackedBy(sealed_.runs); }

 private:
  // Some days, whose runs are all read alike.
  struct Days {
    std::vector<Run> runs;
    std::vector<std::string> samples;  // For each day, the condition for those in its runs.
    Duration max_span{};
    Layer layer = Layer::kStacks;
    // For each tier, the cells that fit. Each lies within the one before, or is empty.
    std::array<TimeRange, 4> cells;

    void Add(std::uint32_t day, const Chain& chain, TimeRange reach);
    void ChooseCells(TimeRange range, const Split& split, Tier finest);
    // What is left of the range before and after the cells.
    std::array<TimeRange, 2> Edges() const;
  };

  std::vector<std::string> LabelsLackedBy(std::span<const Run> runs) const;
  SampleRows SamplesIn(std::span<const std::string> days, RowKind kind, std::string_view types,
                       Duration max_span) const;
  std::optional<SampleRows> LongSamples(const Days& days, std::string_view types) const;
  std::string SumsWhere(std::string_view types, std::span<const std::string> any_of) const;

  const Schema& schema_;
  const View& view_;
  TimeRange range_;
  std::string selector_;  // " AND ..." for each matcher.
  std::vector<std::string> labels_;
  bool is_detailed_ = false;          // Whether it needs labels that the rollups of stacks lack.
  Days whole_;                        // These still have their samples,
  Days sealed_;                       // and these may not.
  std::vector<std::string> pending_;  // For each day, the condition for its pending batches.
  Duration max_pending_span_{};
};

}  // namespace pilotlight::store::clickhouse
