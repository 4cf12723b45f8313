#include "store/sqlite/read/merger.h"

#include <algorithm>

#include "profile/profile_builder.h"
#include "store/aggregator.h"

namespace pilotlight::store {
namespace {

// Merges one group of chunks into the answer.
class GroupMerger {
 public:
  // Without a dictionary, every row gets the empty stack.
  GroupMerger(Scan& scan, const Scan::Group& group, const Split& split,
              const DecodedDictionary* dictionary, Aggregator& aggregator)
      : scan_(scan), group_(group), split_(split), aggregator_(aggregator) {
    if (dictionary != nullptr) {
      copy_.emplace(*dictionary, aggregator.profile().dictionary, &scan.names(), split.by_function);
    }
    sums_.resize(dictionary != nullptr ? dictionary->stack_count() : 1);
    is_pending_.resize(sums_.size());
    pending_.resize(sums_.size() + 1);
    own_bytes_ = sums_.size() * (sizeof(Value) + 10) + (copy_ ? dictionary->MemoryBytes() : 0);
  }

  Result<> Add(const ChunkRef& ref, Chunk& chunk) {
    const Series& series = group_.series.at(ref.series);
    if (!copy_) {
      std::ranges::fill(chunk.stacks, 0);
    } else if (chunk.largest_stack >= sums_.size()) {
      return group_.partition.database().Damaged("a stack is missing");
    }
    ASSIGN_OR_RETURN(const Int128 factor, ScaleFactor(series, aggregator_.profile().type));
    for (Amount& amount : chunk.amounts) amount.value = amount.value.Times(factor);
    std::vector<std::optional<LabelSetId>> selected;
    selected.reserve(chunk.label_sets.size());
    for (const std::string& set : chunk.label_sets) selected.push_back(KeptLabels(series, set));

    const bool gauge = series.type.aggregation == Aggregation::kGauge;
    for (const Chunk::Run& run : chunk.runs) {
      const std::optional<LabelSetId> labels = selected[run.labels];
      if (!labels) continue;
      if (ref.tier != Tier::kSamples) {
        if (scan_.TakesCell(ref.tier, run.time)) AddCell(ref, chunk, run, *labels, gauge);
      } else if (gauge) {
        RETURN_IF_ERROR(AddSnapshots(chunk, run, *labels));
      } else if (scan_.TakesSample(group_, run.time)) {
        Target(*labels, split_.BlockOf(run.time));
        AddRows(chunk, run);
      }
    }
    return ChargeMemory();
  }

  Result<> ChargeMemory() { return aggregator_.ChargeMemory(own_bytes_); }

  void Flush() {
    for (const std::uint32_t stack : std::span(pending_).first(std::exchange(pending_count_, 0))) {
      aggregator_.Add(copy_ ? copy_->Stack(stack) : StackId::kEmpty, labels_, block_,
                      std::exchange(sums_[stack], {}));
      is_pending_[stack] = 0;
    }
  }

 private:
  // The labels that the split keeps, or nothing if the selector rejects the row.
  std::optional<LabelSetId> KeptLabels(const Series& series, std::string_view of_row) {
    const auto labels = scan_.Select(series, of_row);
    if (!labels) return std::nullopt;
    std::vector<LabelText> kept;
    std::ranges::copy_if(*labels, std::back_inserter(kept), [&](const LabelText& label) {
      return split_.all_labels || std::ranges::count(split_.labels, label.name) != 0;
    });
    return kept.empty() ? LabelSetId::kEmpty : aggregator_.profile().dictionary.AddLabels(kept);
  }

  // Rows are summed in an array for as long as they go to the same labels and block.
  void Target(LabelSetId labels, Time block) {
    if (labels == labels_ && block == block_) return;
    Flush();
    labels_ = labels;
    block_ = block;
  }

  void AddValue(std::uint32_t stack, const Value& value) {
    pending_[pending_count_] = stack;
    pending_count_ += 1 - std::exchange(is_pending_[stack], 1);
    sums_[stack] += value;
  }

  void AddRows(const Chunk& chunk, const Chunk::Run& run) {
    // AddValue with everything in registers: this loop is most of a long query.
    const std::uint32_t* stacks = chunk.stacks.data();
    const std::uint32_t* amount_ids = chunk.amount_ids.data();
    const Amount* amounts = chunk.amounts.data();
    Value* sums = sums_.data();
    std::uint16_t* is_pending = is_pending_.data();
    for (std::uint32_t row = run.start, end = run.end; row < end; ++row) {
      const std::uint32_t stack = stacks[row];
      sums[stack] += amounts[amount_ids[row]].value;
      if (is_pending[stack] == 0) AddValue(stack, {});
    }
  }

  void AddCell(const ChunkRef& ref, const Chunk& chunk, const Chunk::Run& run, LabelSetId labels,
               bool gauge) {
    const Time start = CellOf(ref.tier, run.time).from;
    const Time range_start = scan_.plan().range().from;
    Target(labels, split_.BlockOf(std::max(start, range_start)));
    if (ref.layer != Layer::kCoverage) AddRows(chunk, run);
    if (!gauge) return;
    for (std::uint32_t row = run.start; row < run.end; ++row) {
      const Amount& amount = chunk.amounts[chunk.amount_ids[row]];
      if (ref.layer == Layer::kCoverage) {
        aggregator_.AddCoverage(block_, {run.time, run.time + amount.span});
      } else if (start <= range_start) {
        // A snapshot is counted once, where the query first sees it.
        AddValue(chunk.stacks[row], {.count = amount.carried});
      }
    }
  }

  // Adds rows with the same span together, piece by piece, as far as no rollup does.
  Result<> AddSnapshots(const Chunk& chunk, const Chunk::Run& run, LabelSetId labels) {
    const auto amount_of = [&](std::uint32_t row) -> const Amount& {
      return chunk.amounts[chunk.amount_ids[row]];
    };
    for (std::uint32_t first = run.start, end = first; first < run.end; first = end) {
      const Duration span = amount_of(first).span;
      while (end < run.end && amount_of(end).span == span) ++end;
      const TimeRange held = GaugeRange({.time = run.time, .span = std::min(span, kMaxGaugeSpan)})
                                 .Intersect(scan_.plan().range());
      for (TimeRange piece{held.from, held.from}; piece.to < held.to;) {
        piece = held.Intersect({piece.to, CellOf(Tier::kMinute, piece.to).to});
        if (!scan_.TakesSample(group_, piece.from)) continue;
        Target(labels, split_.BlockOf(piece.from));
        if (split_.step != 0ns) piece.to = std::min(piece.to, block_ + split_.step);
        aggregator_.AddCoverage(block_, piece);
        for (std::uint32_t row = first; row < end; ++row) {
          Value value = Weighed(amount_of(row).value, piece.length());
          if (piece.from == held.from) value.count = amount_of(row).value.count;
          AddValue(chunk.stacks[row], value);
        }
        RETURN_IF_ERROR(ChargeMemory());
      }
    }
    return {};
  }

  Scan& scan_;
  const Scan::Group& group_;
  const Split& split_;
  Aggregator& aggregator_;
  std::optional<DecodedDictionary::Copier> copy_;
  std::size_t own_bytes_ = 0;
  LabelSetId labels_{};
  Time block_{};
  // By stack.
  std::vector<Value> sums_;
  std::vector<std::uint16_t> is_pending_;  // Not bytes, which could alias the sums.
  std::vector<std::uint32_t> pending_;
  std::size_t pending_count_ = 0;
};

// Leaves out the chunks of which the selector takes no row. Their labels cost far less to read.
Result<std::vector<ChunkRef>> SelectedChunks(Scan& scan, const Scan::Group& group,
                                             const Selector& selector) {
  std::vector<ChunkRef> selected;
  std::vector<ChunkRef> in_doubt;
  for (const ChunkRef& ref : group.chunks) {
    const bool is_likely =
        selector.matchers.empty() || scan.Select(group.series.at(ref.series), "");
    (is_likely ? selected : in_doubt).push_back(ref);
  }
  RETURN_IF_ERROR(group.partition.ReadChunks(in_doubt, false, [&](auto& ref, Chunk& chunk) {
    const auto is_taken = [&](const std::string& labels) {
      return scan.Select(group.series.at(ref.series), labels).has_value();
    };
    if (std::ranges::any_of(chunk.label_sets, is_taken)) selected.push_back(ref);
    return Result<>();
  }));
  std::ranges::sort(selected, {}, &ChunkRef::id);
  return selected;
}

}  // namespace

Result<Profile> MergeScan(Scan& scan, const ProfileType& type, const Query& query,
                          const Split& split, bool with_stacks,
                          const std::function<Result<>(Profile)>& take_part) {
  constexpr std::size_t kPartBytes = 8 << 20;
  std::optional<Aggregator> aggregator(std::in_place, type, split.step, query.memory);
  std::vector<Layer> layers{with_stacks ? Layer::kStacks : Layer::kTotals};
  const bool gauge = type.aggregation == Aggregation::kGauge;
  if (gauge) layers.push_back(Layer::kCoverage);
  const auto merge = [&](const Scan::Group& group) -> Result<> {
    ASSIGN_OR_RETURN(const auto chunks, SelectedChunks(scan, group, query.selector));
    if (chunks.empty()) return {};
    std::optional<DecodedDictionary> dictionary;
    if (with_stacks) {
      ASSIGN_OR_RETURN(dictionary, scan.ReadDictionary(group));
    }
    GroupMerger merger(scan, group, split, dictionary ? &*dictionary : nullptr, *aggregator);
    RETURN_IF_ERROR(group.partition.ReadChunks(chunks, true, [&](auto& ref, Chunk& chunk) {
      return query.cancel.stop_requested() ? Cancelled() : merger.Add(ref, chunk);
    }));
    merger.Flush();
    RETURN_IF_ERROR(merger.ChargeMemory());
    // A gauge's rows are divided by a time that is known only at the end.
    if (!take_part || gauge || aggregator->MemoryBytes() < kPartBytes) return {};
    RETURN_IF_ERROR(take_part(std::move(*aggregator).Finish()));
    aggregator.emplace(type, split.step, query.memory);
    return {};
  };
  RETURN_IF_ERROR(scan.ForEachGroup(layers, merge));
  aggregator->profile().range = scan.observed();
  aggregator->profile().notes = scan.Notes();
  return std::move(*aggregator).Finish();
}

Result<Int128> ScaleFactor(const Series& series, const ProfileType& type) {
  if (series.type.scale <= type.scale) return PowerOfTen(type.scale - series.type.scale);
  return Fail("type '{}' has more decimals than the store lists for it", type.name);
}

}  // namespace pilotlight::store
