#include "store/sqlite/read/merger.h"

#include <algorithm>

#include "profile/spread.h"
#include "store/aggregator.h"

namespace pilotlight::store {
namespace {

// Merges one group of chunks into the answer. Those of the coverage layer come first.
class GroupMerger {
 public:
  // Without a dictionary, every row gets the empty stack. `covered` is filled if the split asks.
  GroupMerger(Scan& scan, const Scan::Group& group, const Split& split,
              const DecodedDictionary* dictionary, Aggregator& aggregator, TimeSet& covered)
      : scan_(scan), group_(group), split_(split), aggregator_(aggregator), covered_(covered) {
    if (dictionary != nullptr) {
      copy_.emplace(*dictionary, aggregator.profile().dictionary, &scan.names(), split.by_function);
    }
    sums_.resize(dictionary != nullptr ? dictionary->stack_count() : 1);
    is_pending_.resize(sums_.size());
    pending_.resize(sums_.size() + 1);
    own_bytes_ = sums_.size() * (sizeof(Value) + 10) + (copy_ ? dictionary->MemoryBytes() : 0);
  }

  Result<> Add(const ChunkRef& ref, Chunk& chunk) {
    if (!copy_) {
      std::ranges::fill(chunk.stacks, 0);
    } else if (chunk.largest_stack >= sums_.size()) {
      return group_.partition.database().Damaged("a stack is missing");
    }
    RETURN_IF_ERROR(BeginChunk(ref, chunk));
    std::vector<std::optional<LabelSetId>> selected;
    selected.reserve(chunk.label_sets.size());
    for (const std::string& set : chunk.label_sets) selected.push_back(KeptLabels(set));
    for (const Chunk::Run& run : chunk.runs) {
      if (!selected[run.labels]) continue;
      run_labels_ = *selected[run.labels];
      if (ref.tier == Tier::kSamples) {
        RETURN_IF_ERROR(AddSamples(run));
      } else if (scan_.TakesCell(ref.tier, run.time)) {
        RETURN_IF_ERROR(ref.layer == Layer::kCoverage ? AddCoverage(run) : AddCell(run));
      }
    }
    return ChargeMemory();
  }

  Result<> ChargeMemory() { return aggregator_.ChargeMemory(own_bytes_); }

  void Flush() {
    for (const std::uint32_t stack : std::span(pending_).first(std::exchange(pending_count_, 0))) {
      aggregator_.Add(copy_ ? copy_->Stack(stack) : StackId::kEmpty, labels_, block_,
                      std::exchange(sums_[stack], {}).Times(factor_));
      is_pending_[stack] = 0;
    }
  }

 private:
  Result<> BeginChunk(const ChunkRef& ref, const Chunk& chunk) {
    ref_ = ref;
    chunk_ = &chunk;
    series_ = &group_.series.at(ref.series);
    wants_coverage_ = split_.coverage && HasCoverage(series_->type, series_->labels);
    has_one_span_ = std::ranges::all_of(
        chunk.amounts, [&](const Amount& amount) { return amount.span == chunk.amounts[0].span; });
    ASSIGN_OR_RETURN(const Int128 factor, ScaleFactor(*series_, aggregator_.profile().type));
    if (factor != factor_) Flush();
    factor_ = factor;
    return {};
  }

  const Amount& AmountOf(std::uint32_t row) const {
    return chunk_->amounts[chunk_->amount_ids[row]];
  }

  // The labels that the split keeps, or nothing if the selector rejects the row.
  std::optional<LabelSetId> KeptLabels(std::string_view of_row) {
    const auto labels = scan_.Select(*series_, of_row);
    if (!labels) return std::nullopt;
    std::vector<LabelText> kept;
    std::ranges::copy_if(*labels, std::back_inserter(kept), [&](const LabelText& label) {
      return split_.all_labels || std::ranges::count(split_.labels, label.name) != 0;
    });
    return kept.empty() ? LabelSetId::kEmpty : aggregator_.profile().dictionary.AddLabels(kept);
  }

  // Rows are summed in an array for as long as they go to the same labels and block.
  void Target(Time time) {
    const Time block = split_.BlockOf(time);
    if (run_labels_ == labels_ && block == block_) return;
    Flush();
    labels_ = run_labels_;
    block_ = block;
  }

  // The first piece of `rest` that goes into one block.
  TimeRange FirstPiece(TimeRange rest) const {
    if (split_.step == 0ns || !(split_.spread || series_->is_gauge())) return rest;
    return rest.Intersect({.to = split_.BlockOf(rest.from) + split_.step});
  }

  void AddValue(std::uint32_t stack, const Value& value) {
    pending_[pending_count_] = stack;
    pending_count_ += 1 - std::exchange(is_pending_[stack], 1);
    sums_[stack] += value;
  }

  void AddRows(std::uint32_t first, std::uint32_t end) {
    // AddValue with everything in registers: this loop is most of a long query.
    const std::uint32_t* stacks = chunk_->stacks.data();
    const std::uint32_t* amount_ids = chunk_->amount_ids.data();
    const Amount* amounts = chunk_->amounts.data();
    Value* sums = sums_.data();
    std::uint16_t* is_pending = is_pending_.data();
    for (std::uint32_t row = first; row < end; ++row) {
      const std::uint32_t stack = stacks[row];
      sums[stack] += amounts[amount_ids[row]].value;
      if (is_pending[stack] == 0) AddValue(stack, {});
    }
  }

  // Adds what `value_of` makes of each row's amount, which it is asked once for.
  template <class ValueOf>
  Result<> AddRows(std::uint32_t first, std::uint32_t end, const ValueOf& value_of) {
    converted_.resize(std::max(converted_.size(), chunk_->amounts.size()));
    ++conversion_;
    for (std::uint32_t row = first; row < end; ++row) {
      auto& [conversion, value] = converted_[chunk_->amount_ids[row]];
      if (std::exchange(conversion, conversion_) != conversion_) value = value_of(AmountOf(row));
      AddValue(chunk_->stacks[row], value);
    }
    return ChargeMemory();
  }

  // Takes rows with the same span together.
  Result<> AddSamples(const Chunk::Run& run) {
    for (std::uint32_t first = run.start, end = first; first < run.end; first = end) {
      const Duration span = AmountOf(first).span;
      if (has_one_span_) end = run.end;
      while (end < run.end && AmountOf(end).span == span) ++end;
      RETURN_IF_ERROR(AddSpan(first, end, run.time, span));
    }
    return {};
  }

  // Adds the rows piece by piece, as far as no rollup does.
  Result<> AddSpan(std::uint32_t first, std::uint32_t end, Time time, Duration span) {
    const TimeRange whole = Scan::SpanOf(group_, *series_, time, span);
    const bool is_rolled_up = Scan::IsRolledUp(group_, ref_);
    const Time first_seen = std::max(time, scan_.plan().range().from);
    for (TimeRange rest = whole.Intersect(scan_.RangeFor(ref_)), piece; !rest.empty();
         rest.from = piece.to) {
      piece = is_rolled_up ? rest.Intersect(CellOf(Tier::kMinute, rest.from)) : rest;
      if (is_rolled_up && scan_.plan().TierAt(piece.from) != Tier::kSamples) continue;
      piece = FirstPiece(piece);
      Target(piece.from);
      if (series_->is_gauge()) {
        Cover(piece);
        RETURN_IF_ERROR(AddRows(first, end, [&](const Amount& amount) {
          Value value = TimeWeighted(amount.value, piece.length());
          if (piece.from == first_seen) value.count = amount.value.count;
          return value;
        }));
        continue;
      }
      // A sum that counts as an instant still tells when there were samples.
      if (span > 0ns) Cover(whole.length() < span ? TimeRange{time, time + span} : piece);
      if (piece == whole) {
        AddRows(first, end);
      } else {
        RETURN_IF_ERROR(AddRows(
            first, end, [&](const Amount& amount) { return PartOf(amount.value, whole, piece); }));
      }
    }
    return {};
  }

  void Cover(TimeRange range) {
    if (series_->is_gauge()) aggregator_.AddCoverage(split_.BlockOf(range.from), range);
    if (wants_coverage_) covered_.Add(range.Intersect(scan_.plan().range()));
  }

  Result<> AddCoverage(const Chunk::Run& run) {
    const bool fits = scan_.plan().Fits(CellOf(ref_.tier, run.time));
    for (std::uint32_t row = run.start; row < run.end; ++row) {
      const TimeRange held{run.time, run.time + AmountOf(row).span};
      if (!fits && series_->is_gauge()) HeldFor(run).Add(held);
      for (TimeRange rest = held.Intersect(scan_.plan().range()); !rest.empty();) {
        const TimeRange piece = FirstPiece(rest);
        Cover(piece);
        rest.from = piece.to;
      }
    }
    return {};
  }

  Result<> AddCell(const Chunk::Run& run) {
    const TimeRange cell = CellOf(ref_.tier, run.time);
    // Format 1 has no coverage of sums.
    if (!series_->is_gauge() && !group_.partition.spreads_sums()) Cover(cell);
    if (!scan_.plan().Fits(cell)) return SpreadMinute(run, cell);
    Target(cell.from);
    if (!series_->is_gauge() || cell.from > scan_.plan().range().from) {
      AddRows(run.start, run.end);
      return {};
    }
    // A snapshot is counted once, where the query first sees it.
    return AddRows(run.start, run.end, [](const Amount& amount) {
      return amount.value + Value{.count = amount.carried};
    });
  }

  // Spreads a sum evenly over its minute, and a gauge over the part of it that had snapshots.
  Result<> SpreadMinute(const Chunk::Run& run, TimeRange minute) {
    const bool gauge = series_->is_gauge();
    const std::vector<TimeRange> spans = gauge ? HeldFor(run).Within(minute) : std::vector{minute};
    TimeRange all{Time(), Time()};  // The spans, laid end to end.
    for (const TimeRange span : spans) all.to += span.length();
    Time offset{};
    for (bool is_first = true; const TimeRange span : spans) {
      for (TimeRange rest = span.Intersect(scan_.plan().range()), piece; !rest.empty();
           rest.from = piece.to) {
        piece = FirstPiece(rest);
        Target(piece.from);
        const TimeRange part{offset + (piece.from - span.from), offset + (piece.to - span.from)};
        const bool carries = minute.from <= scan_.plan().range().from;
        RETURN_IF_ERROR(AddRows(run.start, run.end, [&](const Amount& amount) {
          Value value = PartOf(amount.value, all, part);
          if (gauge)
            value.count = is_first ? amount.value.count + (carries ? amount.carried : 0) : 0;
          return value;
        }));
        is_first = false;
      }
      offset += span.length();
    }
    return {};
  }

  TimeSet& HeldFor(const Chunk::Run& run) {
    return held_[{ref_.series, chunk_->label_sets[run.labels]}];
  }

  Scan& scan_;
  const Scan::Group& group_;
  const Split& split_;
  Aggregator& aggregator_;
  TimeSet& covered_;
  std::optional<DecodedDictionary::Copier> copy_;
  std::size_t own_bytes_ = 0;
  // A gauge's coverage of the minutes that must be spread, by series and labels.
  std::map<std::pair<std::int64_t, std::string>, TimeSet> held_;

  // What is being read.
  ChunkRef ref_;
  const Chunk* chunk_ = nullptr;
  const Series* series_ = nullptr;
  bool wants_coverage_ = false;
  bool has_one_span_ = false;
  LabelSetId run_labels_{};
  std::vector<std::pair<std::uint64_t, Value>> converted_;  // By amount, as of some conversion.
  std::uint64_t conversion_ = 0;

  // Where the pending sums go.
  LabelSetId labels_{};
  Time block_{};
  Int128 factor_ = 1;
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
  std::ranges::sort(selected, {}, [](const ChunkRef& ref) {
    return std::pair(ref.layer != Layer::kCoverage, ref.id);
  });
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
  if (gauge || split.coverage) layers.push_back(Layer::kCoverage);
  TimeSet covered;
  const auto merge = [&](const Scan::Group& group) -> Result<> {
    ASSIGN_OR_RETURN(const auto chunks, SelectedChunks(scan, group, query.selector));
    if (chunks.empty()) return {};
    std::optional<DecodedDictionary> dictionary;
    if (with_stacks) {
      ASSIGN_OR_RETURN(dictionary, scan.ReadDictionary(group));
    }
    GroupMerger merger(scan, group, split, dictionary ? &*dictionary : nullptr, *aggregator,
                       covered);
    RETURN_IF_ERROR(group.partition.ReadChunks(chunks, true, [&](auto& ref, Chunk& chunk) {
      return query.cancel.stop_requested() ? Cancelled() : merger.Add(ref, chunk);
    }));
    merger.Flush();
    RETURN_IF_ERROR(merger.ChargeMemory());
    // A gauge's average is over a time that is known only at the end.
    const bool is_average = gauge && !split.integrate;
    if (!take_part || is_average || aggregator->MemoryBytes() < kPartBytes) return {};
    RETURN_IF_ERROR(take_part(std::move(*aggregator).Finish(split.integrate)));
    aggregator.emplace(type, split.step, query.memory);
    return {};
  };
  RETURN_IF_ERROR(scan.ForEachGroup(layers, merge));
  aggregator->profile().range = scan.observed();
  aggregator->profile().covered = covered.Ranges();
  aggregator->profile().notes = scan.Notes();
  return std::move(*aggregator).Finish(split.integrate);
}

Result<Int128> ScaleFactor(const Series& series, const ProfileType& type) {
  if (series.type.scale <= type.scale) return PowerOfTen(type.scale - series.type.scale);
  return Fail("type '{}' has more decimals than the store lists for it", type.name);
}

}  // namespace pilotlight::store
