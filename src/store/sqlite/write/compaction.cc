#include "store/sqlite/write/compaction.h"

#include <algorithm>
#include <deque>
#include <tuple>

#include "profile/translator.h"
#include "store/aggregator.h"
#include "store/packed_labels.h"
#include "store/sqlite/format/chunk_writer.h"
#include "store/sqlite/write/aggregates.h"
#include "store/sqlite/write/rollup.h"

namespace pilotlight::store {
namespace {

// Past this, a service's remaining dictionaries go into another.
constexpr std::size_t kDictionaryMemory = std::size_t{24} << 20;

using SeriesKey = std::pair<std::int64_t, std::string>;  // The output's type id, and labels.

using LabelWindows = std::set<std::pair<std::string, Time>>;

Time WindowOf(Time time) { return FloorTime(time, kLabelWindow); }

bool IsLong(const ProfileType& type, const Amount& amount) {
  return type.aggregation != Aggregation::kGauge && amount.span > kMaxRolledSpan;
}

struct InputDictionary {
  Partition* partition = nullptr;
  std::int64_t id = 0;
  std::map<SeriesKey, std::vector<ChunkRef>> chunks;
  std::vector<StackId> merged_stacks;  // By its own ids.
};

struct InputChunk {
  const InputDictionary* dictionary;
  ChunkRef ref;
};

class Compaction {
 public:
  explicit Compaction(const CompactionJob& job) : job_(job) {}

  Result<> Run(std::span<Partition> inputs) {
    for (const std::string& path : {job_.rollup_path, job_.samples_path}) {
      if (path.empty()) continue;
      ASSIGN_OR_RETURN(Partition out, Partition::Create(path, Database::Mode::kScratch));
      outputs_.push_back(std::move(out));
    }
    if (!job_.rollup_path.empty()) rollup_ = &outputs_.front();
    if (!job_.samples_path.empty()) samples_ = &outputs_.back();
    // With one output, the inner transaction is part of the outer.
    return outputs_.front().database().Transaction(
        [&] { return outputs_.back().database().Transaction([&] { return Write(inputs); }); });
  }

 private:
  using Visit = std::function<void(const InputChunk&, const Chunk&)>;

  // The outputs get the same entries in the same order, and so give them the same ids.
  template <class Add>
  std::invoke_result_t<Add, Partition&> AddToEach(const Add& add) {
    for (Partition& out : std::span(outputs_).subspan(1)) RETURN_IF_ERROR(add(out));
    return add(outputs_.front());
  }

  Result<std::int64_t> AddType(const ProfileType& type) {
    return AddToEach([&](Partition& out) { return out.AddType(type); });
  }

  Result<> Write(std::span<Partition> inputs) {
    for (Partition& input : inputs) RETURN_IF_ERROR(ListInput(input));
    for (Partition& out : outputs_) {
      for (auto& [type, moments] : observed_) {
        for (const TimeRange range : moments.Ranges())
          RETURN_IF_ERROR(out.AddObserved(type, range));
      }
    }
    for (auto& [service, dictionaries] : services_) {
      for (std::span rest(dictionaries); !rest.empty();) {
        ASSIGN_OR_RETURN(const std::size_t taken, CompactDictionary(service, rest));
        rest = rest.subspan(taken);
      }
    }
    // A recording may be added to, which the series index does not allow.
    if (rollup_ == nullptr) return samples_->IndexChunks();
    for (const std::string& name : dropped_) RETURN_IF_ERROR(rollup_->AddDroppedLabel(name));
    return AddToEach([&](Partition& out) { return index_.Write(out); });
  }

  // By series, and without the aggregates, which are made anew.
  Result<std::map<std::int64_t, std::vector<ChunkRef>>> ListChunks(Partition& input) const {
    std::map<std::int64_t, std::vector<ChunkRef>> by_series;
    const bool is_head = job_.input == Part::Kind::kHead;
    const Tier tier = job_.input == Part::Kind::kRollup ? Tier::kMinute : Tier::kSamples;
    const TimeRange range =
        is_head && !input.spreads_sums() ? TimeRange{.to = job_.range.to} : job_.range;
    for (const auto& [its_tier, layer] : {std::pair(tier, Layer::kStacks),
                                          {tier, Layer::kCoverage},
                                          {Tier::kSamples, Layer::kLongSamples}}) {
      RETURN_IF_ERROR(input.ListChunks(its_tier, layer, range, {}, [&](const ChunkRef& ref) {
        by_series[ref.series].push_back(ref);
      }));
    }
    if (is_head || !input.spreads_sums()) return by_series;
    ASSIGN_OR_RETURN(const auto groups, ReadSeriesGroups(input, ""));
    for (const SeriesGroup& group : groups) {
      if (group.aggregates.empty()) continue;
      by_series.erase(by_series.lower_bound(group.aggregates.first),
                      by_series.lower_bound(group.aggregates.end));
    }
    return by_series;
  }

  // Copies what is small, and sorts the input's chunks by service, dictionary and series.
  Result<> ListInput(Partition& input) {
    ASSIGN_OR_RETURN(const auto types, input.ReadTypes());
    for (const auto& [id, type] : types) {
      ASSIGN_OR_RETURN(const std::int64_t new_id, AddType(type));
      types_[new_id] = type;
    }
    ASSIGN_OR_RETURN(const auto observed, input.ReadObserved(job_.range));
    for (const auto& [type, range] : observed) {
      ASSIGN_OR_RETURN(const std::int64_t id, AddType(type));
      observed_[id].Add(range);
    }
    for (Partition& out : outputs_) {
      RETURN_IF_ERROR(out.CopyNames(input));
      RETURN_IF_ERROR(out.CopyBatches(input, job_.range));
    }
    ASSIGN_OR_RETURN(auto dropped, input.ReadDroppedLabels());
    dropped_.merge(dropped);

    ASSIGN_OR_RETURN(const auto by_series, ListChunks(input));
    ASSIGN_OR_RETURN(const auto all_series, input.ReadSeries());
    std::map<std::int64_t, std::size_t> positions;  // Of its dictionaries among their service's.
    for (const auto& [id, refs] : by_series) {
      if (!all_series.contains(id)) return input.database().Damaged("a series is missing");
      const Series& series = all_series.at(id);
      std::vector<InputDictionary>& dictionaries = services_[series.service];
      const auto [position, is_new] = positions.emplace(series.dictionary, dictionaries.size());
      if (is_new) dictionaries.push_back({&input, series.dictionary});
      ASSIGN_OR_RETURN(const std::int64_t type, AddType(series.type));
      std::vector<ChunkRef>& chunks = dictionaries[position->second].chunks[{type, series.labels}];
      chunks.insert(chunks.end(), refs.begin(), refs.end());
    }
    return {};
  }

  // Merges as many of the dictionaries, with their series, as fit into one. Gives how many.
  Result<std::size_t> CompactDictionary(std::string_view service,
                                        std::span<InputDictionary> inputs) {
    Dictionary merged;
    std::map<SeriesKey, std::vector<InputChunk>> by_series;
    std::size_t taken = 0;
    for (std::size_t id_bytes = 0;
         taken < inputs.size() && merged.MemoryBytes() + id_bytes < kDictionaryMemory; ++taken) {
      InputDictionary& input = inputs[taken];
      ASSIGN_OR_RETURN(const DecodedDictionary decoded, input.partition->ReadDictionary(input.id));
      if (job_.file_ids != nullptr) {
        for (const std::string_view id : decoded.FileIds()) job_.file_ids->emplace(id);
      }
      DecodedDictionary::Copier copy(decoded, merged);
      for (std::uint32_t id = 0; id < decoded.stack_count(); ++id) {
        input.merged_stacks.push_back(copy.Stack(id));
      }
      id_bytes += decoded.stack_count() * sizeof(StackId);
      for (const auto& [key, refs] : input.chunks) {
        for (const ChunkRef& ref : refs) by_series[key].push_back({&input, ref});
      }
    }

    // Numbering stacks by first use gives the common ones small ids, and drops the unused.
    Dictionary used;
    Translator renumber(merged, used);
    ASSIGN_OR_RETURN(const std::int64_t dictionary,
                     AddToEach([&](Partition& out) { return out.AddDictionary(service); }));
    for (auto next = by_series.begin(); next != by_series.end();) {
      const std::int64_t type = next->first.first;
      std::vector<WrittenSeries> written;
      for (; next != by_series.end() && next->first.first == type; ++next) {
        auto& [key, chunks] = *next;
        std::ranges::stable_sort(chunks, {},
                                 [](const auto& chunk) { return chunk.ref.range.from; });
        ASSIGN_OR_RETURN(written.emplace_back(), CompactSeries(dictionary, key, chunks, renumber));
      }
      if (rollup_ != nullptr) RETURN_IF_ERROR(FinishGroup(dictionary, type, written));
    }
    const std::string segment = EncodeSegment(used, {}, /*thorough=*/true);
    for (Partition& out : outputs_) RETURN_IF_ERROR(out.AddSegment(dictionary, segment));
    for (InputDictionary& input : inputs.first(taken)) input = {};
    return taken;
  }

  Result<std::int64_t> AddSeries(std::int64_t dictionary, const SeriesKey& key) {
    return AddToEach(
        [&](Partition& out) { return out.AddSeries(dictionary, key.first, key.second); });
  }

  Result<WrittenSeries> CompactSeries(std::int64_t dictionary, const SeriesKey& key,
                                      std::span<const InputChunk> chunks, Translator& renumber) {
    WrittenSeries series{.labels = key.second};
    ASSIGN_OR_RETURN(series.id, AddSeries(dictionary, key));
    const ProfileType& type = types_[key.first];
    if (rollup_ != nullptr) RETURN_IF_ERROR(RollUp(chunks, series, type, renumber));
    if (samples_ != nullptr) RETURN_IF_ERROR(CopySamples(chunks, series.id, type, renumber));
    return series;
  }

  // Adds the aggregates of the series of one dictionary and type, and indexes them all.
  Result<> FinishGroup(std::int64_t dictionary, std::int64_t type,
                       std::span<const WrittenSeries> members) {
    SeriesGroup group{type, {members.front().id, members.back().id + 1}};
    std::set<std::string> row_labels;
    for (const WrittenSeries& series : members) {
      index_.AddSeries(series.id, series.labels, series.row_labels);
      row_labels.insert(series.row_labels.begin(), series.row_labels.end());
    }
    for (const Aggregate& aggregate : PlanAggregates(members, group)) {
      if (job_.cancel.stop_requested()) return Cancelled();
      ASSIGN_OR_RETURN(const std::int64_t id, AddSeries(dictionary, {type, aggregate.labels}));
      RETURN_IF_ERROR(WriteAggregate(*rollup_, group, aggregate, id));
      index_.AddSeries(id, aggregate.labels, row_labels);
    }
    index_.AddGroup(std::move(group));
    return {};
  }

  Result<> Read(std::span<const InputChunk> chunks, bool with_rows, const Visit& visit) const {
    for (std::vector<ChunkRef> refs; !chunks.empty(); refs.clear()) {
      Partition& partition = *chunks.front().dictionary->partition;
      for (const InputChunk& chunk : chunks) {
        if (chunk.dictionary->partition != &partition) break;
        refs.push_back(chunk.ref);
      }
      const auto take = [&](const ChunkRef&, const Chunk& chunk) -> Result<> {
        if (job_.cancel.stop_requested()) return Cancelled();
        if (chunk.largest_stack >= chunks.front().dictionary->merged_stacks.size()) {
          return partition.database().Damaged("a stack is missing");
        }
        visit(chunks.front(), chunk);
        chunks = chunks.subspan(1);
        return {};
      };
      RETURN_IF_ERROR(partition.ReadChunks(refs, with_rows, take));
    }
    return {};
  }

  Result<> CopySamples(std::span<const InputChunk> chunks, std::int64_t series,
                       const ProfileType& type, Translator& renumber) {
    ChunkWriter rows(*samples_, series, Tier::kSamples, Layer::kStacks);
    RETURN_IF_ERROR(Read(chunks, true, [&](const InputChunk& input, const Chunk& chunk) {
      for (const Chunk::Run& run : chunk.runs) {
        if (!job_.range.Contains(run.time)) continue;
        for (std::uint32_t row = run.start; row < run.end; ++row) {
          const Amount& amount = chunk.amounts[chunk.amount_ids[row]];
          if (rollup_ != nullptr && IsLong(type, amount)) continue;
          const StackId stack = renumber(input.dictionary->merged_stacks[chunk.stacks[row]]);
          rows.Add(run.time, chunk.label_sets[run.labels], Index(stack), amount);
        }
        rows.MayCut();
      }
    }));
    return rows.Finish();
  }

  // The labels that have too many values, each with the start of the window in which it has.
  Result<LabelWindows> CrowdedLabels(std::span<const InputChunk> chunks) const {
    // Few labels have that many in all, and only for those are the rows' times needed.
    ASSIGN_OR_RETURN(const LabelWindows suspects, CountLabelValues(chunks, /*by_window=*/false));
    return suspects.empty() ? suspects : CountLabelValues(chunks, /*by_window=*/true);
  }

  Result<LabelWindows> CountLabelValues(std::span<const InputChunk> chunks, bool by_window) const {
    std::map<LabelWindows::key_type, std::set<std::uint64_t>> values;
    LabelWindows crowded;
    RETURN_IF_ERROR(Read(chunks, by_window, [&](const InputChunk&, const Chunk& chunk) {
      std::set<std::pair<Time, std::uint32_t>> sets;
      for (const Chunk::Run& run : chunk.runs) sets.emplace(WindowOf(run.time), run.labels);
      for (std::uint32_t set = 0; !by_window && set < chunk.label_sets.size(); ++set) {
        sets.emplace(Time(), set);
      }
      for (const auto& [window, set] : sets) {
        for (const auto& [name, value] : UnpackLabels(chunk.label_sets[set])) {
          if (IsShortLived(name)) continue;
          auto& [key, seen] = *values.try_emplace({std::string(name), window}).first;
          if (seen.size() <= kMaxLabelValues) seen.insert(Hash64(value));
          if (seen.size() > kMaxLabelValues) crowded.insert(key);
        }
      }
    }));
    return crowded;
  }

  std::string KeptLabels(std::string_view set, Time window, const LabelWindows& crowded) {
    ByteWriter kept;
    for (const LabelText label : UnpackLabels(set)) {
      if (IsShortLived(label.name) || crowded.contains({std::string(label.name), window})) {
        dropped_.emplace(label.name);
      } else {
        PackLabel(label, kept);
      }
    }
    return kept.Take();
  }

  Result<> RollUp(std::span<const InputChunk> chunks, WrittenSeries& series,
                  const ProfileType& type, Translator& renumber) {
    ASSIGN_OR_RETURN(const LabelWindows crowded, CrowdedLabels(chunks));
    const bool gauge = type.aggregation == Aggregation::kGauge;
    Rollup rollup(*rollup_, series.id, gauge, HasCoverage(type, series.labels), job_.range);
    std::deque<ChunkWriter> long_samples;
    for (Partition& out : outputs_) {
      long_samples.emplace_back(out, series.id, Tier::kSamples, Layer::kLongSamples, job_.range);
    }
    RETURN_IF_ERROR(Read(chunks, true, [&](const InputChunk& input, const Chunk& chunk) {
      rollup.Advance(input.ref.range.from);
      for (const std::string& set : chunk.label_sets) {
        for (const LabelText label : UnpackLabels(set)) series.row_labels.emplace(label.name);
      }
      // Sums that format 1 has rolled up stay instants, as they are for readers.
      const bool instants =
          !gauge && job_.input != Part::Kind::kHead && !input.dictionary->partition->spreads_sums();
      // By label set: the window in which it was last met, and its id there.
      std::vector<std::pair<Time, std::uint32_t>> ids(chunk.label_sets.size(), {Time::min(), 0});
      for (const auto& [time, set, start, end] : chunk.runs) {
        auto& [window, labels] = ids[set];
        const Time its_window = WindowOf(time);
        for (std::uint32_t row = start; row < end && time < job_.range.to; ++row) {
          Amount amount = chunk.amounts[chunk.amount_ids[row]];
          if (instants) amount.span = {};
          if (time < job_.range.from && time + amount.span <= job_.range.from) continue;
          const auto stack = Index(renumber(input.dictionary->merged_stacks[chunk.stacks[row]]));
          if (input.ref.tier == Tier::kSamples && IsLong(type, amount)) {
            for (ChunkWriter& out : long_samples)
              out.Add(time, chunk.label_sets[set], stack, amount);
            continue;
          }
          if (std::exchange(window, its_window) != its_window) {
            labels = rollup.LabelsId(KeptLabels(chunk.label_sets[set], window, crowded));
          }
          if (input.ref.tier == Tier::kSamples) {
            rollup.AddSample(time, labels, stack, amount);
          } else if (input.ref.layer == Layer::kStacks) {
            rollup.AddMinute(time, labels, stack, amount);
          } else {
            rollup.AddCoverage(labels, {time, time + amount.span});
          }
        }
        if (instants && window != Time::min())
          rollup.AddCoverage(labels, CellOf(Tier::kMinute, time));
        for (ChunkWriter& out : long_samples) out.MayCut();
      }
    }));
    for (ChunkWriter& out : long_samples) RETURN_IF_ERROR(out.Finish());
    ASSIGN_OR_RETURN(series.chunks, rollup.Finish());
    return {};
  }

  const CompactionJob& job_;
  std::vector<Partition> outputs_;
  Partition* rollup_ = nullptr;
  Partition* samples_ = nullptr;
  std::map<std::string, std::vector<InputDictionary>> services_;
  // By the output's type id.
  std::map<std::int64_t, ProfileType> types_;
  std::map<std::int64_t, TimeSet> observed_;
  std::set<std::string> dropped_;
  SeriesIndexBuilder index_;
};

}  // namespace

Result<> RunCompaction(std::span<Partition> inputs, const CompactionJob& job) {
  return Compaction(job).Run(inputs);
}

}  // namespace pilotlight::store
