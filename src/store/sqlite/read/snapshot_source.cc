#include "store/sqlite/read/snapshot_source.h"

#include <algorithm>

#include "store/aggregator.h"
#include "store/sqlite/read/merger.h"

namespace pilotlight::store {
namespace {

void NoteLabels(Scan& scan, const Series& series, std::string_view of_row, Catalog& catalog) {
  for (const auto& [name, value] : scan.Select(series, of_row).value_or(std::span<LabelText>())) {
    catalog.labels[std::string(name)].emplace(value);
  }
}

Result<> CollectLabels(Scan& scan, const Scan::Group& group, const Query& query, Catalog& catalog) {
  // A chunk that lies within the range lists its labels, and its rows need not be read.
  std::vector<ChunkRef> within;
  std::vector<ChunkRef> astride;
  for (const ChunkRef& ref : group.chunks) {
    (ref.range.Intersect(scan.plan().range()) == ref.range ? within : astride).push_back(ref);
  }
  std::set<std::pair<std::int64_t, std::string>> noted;
  const auto note = [&](const ChunkRef& ref, const std::string& set) {
    if (noted.emplace(ref.series, set).second) {
      NoteLabels(scan, group.series.at(ref.series), set, catalog);
    }
  };
  RETURN_IF_ERROR(group.partition.ReadChunks(within, false, [&](auto& ref, Chunk& chunk) {
    for (const std::string& set : chunk.label_sets) note(ref, set);
    return query.cancel.stop_requested() ? Cancelled() : Result<>();
  }));
  return group.partition.ReadChunks(astride, true, [&](const ChunkRef& ref, Chunk& chunk) {
    const Series& series = group.series.at(ref.series);
    for (const Chunk::Run& run : chunk.runs) {
      Duration longest{};
      for (std::uint32_t row = run.start; row < run.end; ++row) {
        longest = std::max(longest, chunk.amounts[chunk.amount_ids[row]].span);
      }
      if (ref.tier == Tier::kSamples
              ? scan.TakesSample(group, ref, Scan::SpanOf(group, series, run.time, longest))
              : scan.TakesCell(ref.tier, run.time)) {
        note(ref, chunk.label_sets[run.labels]);
      }
    }
    return Result<>();
  });
}

Result<> CollectSamples(Scan& scan, const Scan::Group& group, const Query& query, std::size_t limit,
                        Batch& batch, MemoryReservation& memory) {
  ASSIGN_OR_RETURN(const DecodedDictionary dictionary, scan.ReadDictionary(group));
  DecodedDictionary::Copier copy(dictionary, batch.dictionary, &scan.names());
  return group.partition.ReadChunks(group.chunks, true, [&](auto& ref, Chunk& chunk) -> Result<> {
    if (query.cancel.stop_requested()) return Cancelled();
    if (chunk.largest_stack >= dictionary.stack_count()) {
      return group.partition.database().Damaged("a stack is missing");
    }
    const Series& series = group.series.at(ref.series);
    ASSIGN_OR_RETURN(const Int128 factor, ScaleFactor(series, batch.types[0]));
    std::vector<std::optional<LabelSetId>> selected;
    for (const std::string& set : chunk.label_sets) {
      const auto labels = scan.Select(series, set);
      selected.push_back(labels ? std::optional(batch.dictionary.AddLabels(*labels))
                                : std::nullopt);
    }
    for (const auto& [time, labels, start, end] : chunk.runs) {
      for (std::uint32_t row = start; row < end && selected[labels]; ++row) {
        const Amount& amount = chunk.amounts[chunk.amount_ids[row]];
        if (!scan.TakesSample(group, ref, Scan::SpanOf(group, series, time, amount.span))) continue;
        // A long sample is in the file of each of its days.
        if (ref.layer == Layer::kLongSamples &&
            std::max(time, scan.plan().range().from) < ref.range.from) {
          continue;
        }
        batch.samples.push_back({time, amount.span, 0, copy.Stack(chunk.stacks[row]),
                                 *selected[labels], amount.value.Times(factor)});
      }
    }
    if (batch.samples.size() > limit) return TooManySamples(limit);
    // Growing and sorting each take half as much again.
    return memory.GrowTo(batch.samples.size() * sizeof(Sample) * 3 / 2 +
                         batch.dictionary.MemoryBytes());
  });
}

class SnapshotSource final : public Source {
 public:
  explicit SnapshotSource(Snapshot snapshot) : snapshot_(std::move(snapshot)) {}

  Result<Catalog> Describe(const Query& query, bool with_labels) override {
    return Read([&]() -> Result<Catalog> {
      Catalog catalog{.types = snapshot_.types, .range = snapshot_.range()};
      if (!with_labels) return catalog;
      Scan scan(snapshot_, query.type, query, Split{.all_labels = true});
      RETURN_IF_ERROR(scan.ForEachGroup(std::array{Layer::kTotals}, [&](const Scan::Group& group) {
        return CollectLabels(scan, group, query, catalog);
      }));
      return catalog;
    });
  }

  Result<Profile> Totals(const Query& query, const Split& split) override {
    return Build(query, split, /*with_stacks=*/false);
  }
  Result<Profile> Merge(const Query& query, const Split& split) override {
    return Build(query, split, /*with_stacks=*/true);
  }

  Result<> MergeInParts(const Query& query, const Split& split, const PartVisitor& visit) override {
    return Read([&]() -> Result<> {
      ASSIGN_OR_RETURN(const ProfileType type, ChooseType(snapshot_.types, query.type));
      Scan scan(snapshot_, type.name, query, split);
      bool first = true;
      const auto hand_over = [&](Profile part) {
        return visit(std::move(part), std::exchange(first, false));
      };
      ASSIGN_OR_RETURN(Profile last, MergeScan(scan, type, query, split, true, hand_over));
      return hand_over(std::move(last));
    });
  }

  Result<Batch> Samples(const Query& query, std::size_t limit) override {
    return Read([&]() -> Result<Batch> {
      ASSIGN_OR_RETURN(const ProfileType type, ChooseType(snapshot_.types, query.type));
      Batch batch{.types = {type}};
      MemoryReservation memory(query.memory);
      Scan scan(snapshot_, type.name, query, Split{}, /*wants_samples=*/true);
      RETURN_IF_ERROR(scan.ForEachGroup({}, [&](const Scan::Group& group) {
        return CollectSamples(scan, group, query, limit, batch, memory);
      }));
      std::ranges::stable_sort(batch.samples, {}, &Sample::time);
      // Samples that have only just arrived can be older than the horizon.
      const Time first = batch.samples.empty() ? Time::max() : batch.samples.front().time;
      batch.range = scan.observed().Intersect({.from = std::min(snapshot_.sample_horizon, first)});
      if (batch.range.empty()) batch.range = TimeRange::None();
      return batch;
    });
  }

 private:
  // Starts over whenever `read` meets a damaged part, which is then left out.
  template <class Function>
  std::invoke_result_t<Function> Read(const Function& read) {
    const std::scoped_lock lock(mutex_);
    for (;;) {
      auto result = read();
      if (result || !snapshot_.SkipDamagedParts()) return result;
    }
  }

  Result<Profile> Build(const Query& query, const Split& split, bool with_stacks) {
    return Read([&]() -> Result<Profile> {
      ASSIGN_OR_RETURN(const ProfileType type, ChooseType(snapshot_.types, query.type));
      Scan scan(snapshot_, type.name, query, split);
      return MergeScan(scan, type, query, split, with_stacks);
    });
  }

  std::mutex mutex_;
  Snapshot snapshot_;
};

}  // namespace

Result<std::shared_ptr<Source>> AsSource(Result<Snapshot> snapshot) {
  if (!snapshot) return Fail(snapshot.error());
  return std::make_shared<SnapshotSource>(*std::move(snapshot));
}

}  // namespace pilotlight::store
