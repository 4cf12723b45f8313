#include "store/sqlite/read/part_source.h"

#include <algorithm>

#include "profile/profile_builder.h"
#include "store/aggregator.h"
#include "store/sqlite/read/merger.h"

namespace pilotlight::store {
namespace {

// Runs `read` on a snapshot, and again on a new one for as long as that may help. `read` sets up
// the scan that it uses.
template <class T, class Read>
Result<T> ReadWithRetries(PartSet& parts, Read read) {
  constexpr int kAttempts = 100;
  for (int attempt = 1;; ++attempt) {
    ASSIGN_OR_RETURN(Snapshot snapshot, parts.Look());
    std::optional<Scan> scan;
    Result<T> answer = read(snapshot, scan);
    if (answer || !scan || scan->failed_part() == nullptr || attempt == kAttempts ||
        !parts.Recover(*scan->failed_part(), answer.error())) {
      return answer;
    }
  }
}

// Whether the query sees this single sample.
bool Sees(const Scan& scan, const Scan::Group& group, const ProfileType& type, Time time,
          Duration span) {
  if (type.aggregation != Aggregation::kGauge) return scan.TakesSample(group, time);
  const TimeRange held = GaugeRange({.time = time, .span = span}).Intersect(scan.plan().range());
  return !held.empty() && (group.is_head || scan.plan().Needs(Tier::kSamples, held));
}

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
    const ProfileType& type = group.series.at(ref.series).type;
    for (const Chunk::Run& run : chunk.runs) {
      Duration longest{};
      for (std::uint32_t row = run.start; row < run.end; ++row) {
        longest = std::max(longest, chunk.amounts[chunk.amount_ids[row]].span);
      }
      if (ref.tier == Tier::kSamples ? Sees(scan, group, type, run.time, longest)
                                     : scan.TakesCell(ref.tier, run.time)) {
        note(ref, chunk.label_sets[run.labels]);
      }
    }
    return Result<>();
  });
}

Result<> CollectSamples(Scan& scan, const Scan::Group& group, const Query& query, std::size_t limit,
                        Batch& answer) {
  ASSIGN_OR_RETURN(const DecodedDictionary dictionary, scan.ReadDictionary(group));
  DecodedDictionary::Copier copy(dictionary, answer.dictionary, &scan.names());
  return group.partition.ReadChunks(group.chunks, true, [&](auto& ref, Chunk& chunk) -> Result<> {
    if (query.cancel.stop_requested()) return Cancelled();
    if (chunk.largest_stack >= dictionary.stack_count()) {
      return group.partition.database().Damaged("a stack is missing");
    }
    const Series& series = group.series.at(ref.series);
    ASSIGN_OR_RETURN(const Int128 factor, ScaleFactor(series, answer.types[0]));
    std::vector<std::optional<LabelSetId>> selected;
    for (const std::string& set : chunk.label_sets) {
      const auto labels = scan.Select(series, set);
      selected.push_back(labels ? std::optional(answer.dictionary.AddLabels(*labels))
                                : std::nullopt);
    }
    for (const auto& [time, labels, start, end] : chunk.runs) {
      for (std::uint32_t row = start; row < end && selected[labels]; ++row) {
        const Amount& amount = chunk.amounts[chunk.amount_ids[row]];
        if (!Sees(scan, group, series.type, time, amount.span)) continue;
        answer.samples.push_back({time, amount.span, 0, copy.Stack(chunk.stacks[row]),
                                  *selected[labels], amount.value.Times(factor)});
      }
    }
    return answer.samples.size() > limit ? TooManySamples(limit) : Result<>();
  });
}

}  // namespace

Result<Catalog> PartSource::Describe(const Query& query, bool with_labels) {
  return ReadWithRetries<Catalog>(*parts_, [&](Snapshot& snapshot, auto& scan) -> Result<Catalog> {
    Catalog catalog{.types = snapshot.types, .range = snapshot.range};
    if (!with_labels) return catalog;
    scan.emplace(snapshot, query.type, query, Split{.all_labels = true});
    RETURN_IF_ERROR(scan->ForEachGroup(std::array{Layer::kTotals}, [&](const Scan::Group& group) {
      return CollectLabels(*scan, group, query, catalog);
    }));
    return catalog;
  });
}

Result<Profile> PartSource::Totals(const Query& query, const Split& split) {
  return Build(query, split, /*with_stacks=*/false);
}

Result<Profile> PartSource::Merge(const Query& query, const Split& split) {
  return Build(query, split, /*with_stacks=*/true);
}

Result<Profile> PartSource::Build(const Query& query, const Split& split, bool with_stacks) {
  return ReadWithRetries<Profile>(*parts_, [&](Snapshot& snapshot, auto& scan) -> Result<Profile> {
    ASSIGN_OR_RETURN(const ProfileType type, ChooseType(snapshot.types, query.type));
    return MergeScan(scan.emplace(snapshot, type.name, query, split), type, query, split,
                     with_stacks);
  });
}

Result<Batch> PartSource::Samples(const Query& query, std::size_t limit) {
  return ReadWithRetries<Batch>(*parts_, [&](Snapshot& snapshot, auto& scan) -> Result<Batch> {
    ASSIGN_OR_RETURN(const ProfileType type, ChooseType(snapshot.types, query.type));
    Batch answer{.types = {type}};
    scan.emplace(snapshot, type.name, query, Split{}, /*wants_samples=*/true);
    RETURN_IF_ERROR(scan->ForEachGroup({}, [&](const Scan::Group& group) {
      return CollectSamples(*scan, group, query, limit, answer);
    }));
    std::ranges::stable_sort(answer.samples, {}, &Sample::time);
    // Samples that have only just arrived can be older than the horizon.
    const Time first = answer.samples.empty() ? Time::max() : answer.samples.front().time;
    answer.range = scan->watched().Intersect({.from = std::min(snapshot.sample_horizon, first)});
    if (answer.range.empty()) answer.range = TimeRange::None();
    return answer;
  });
}

}  // namespace pilotlight::store
