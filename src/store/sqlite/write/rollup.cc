#include "store/sqlite/write/rollup.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "profile/intern_table.h"
#include "profile/spread.h"
#include "store/aggregator.h"
#include "store/sqlite/format/chunk_writer.h"

namespace pilotlight::store {
namespace {

constexpr std::size_t kMaxWaitingRows = 200'000;  // Of one tier.

struct Sum {
  Value value;
  std::uint64_t carried = 0;

  void operator+=(const Sum& other) {
    value += other.value;
    carried += other.carried;
  }
};
// By labels in the high half and stack in the low.
using Cell = boost::unordered_flat_map<std::uint64_t, Sum>;

struct Level {
  Level(Partition& out, std::int64_t series, Tier its_tier)
      : tier(its_tier),
        stacks(out, series, tier, Layer::kStacks),
        totals(out, series, tier, Layer::kTotals),
        coverage(out, series, tier, Layer::kCoverage) {}

  void Add(Time start, std::uint64_t key, const Sum& sum) {
    if (recent == nullptr || recent_start != start) recent = &cells[recent_start = start];
    const auto [at, added] = recent->try_emplace(key, sum);
    if (added) {
      ++waiting;
    } else {
      at->second += sum;
    }
  }

  Tier tier;
  std::map<Time, Cell> cells;
  std::size_t waiting = 0;
  Cell* recent = nullptr;
  Time recent_start;
  ChunkWriter stacks, totals, coverage;
};

}  // namespace

struct Rollup::State {
  // Writes the cells that end by `time`, and hands them up to the next tier.
  void Flush(std::size_t depth, Time time) {
    Level& level = levels[depth];
    if (level.waiting > kMaxWaitingRows) time = Time::max();
    while (!level.cells.empty() && level.cells.begin()->first + StepOf(level.tier) <= time) {
      const auto cell = level.cells.extract(level.cells.begin());
      level.recent = nullptr;
      level.waiting -= cell.mapped().size();
      WriteCell(depth, cell.key(), cell.mapped());
    }
  }

  void WriteCell(std::size_t depth, Time start, const Cell& cell) {
    Level& level = levels[depth];
    Level* above = depth + 1 < levels.size() ? &levels[depth + 1] : nullptr;
    const Time above_start = above != nullptr ? CellOf(above->tier, start).from : start;
    if (above != nullptr && !cell.empty() && !above->cells.contains(above_start)) {
      above->cells[above_start].reserve(cell.size());
    }
    std::map<std::uint32_t, Sum> totals;
    for (const auto& [key, sum] : cell) {
      level.stacks.Add(start, labels[key >> 32], key & UINT32_MAX, {sum.value, {}, sum.carried});
      totals[key >> 32] += sum;
      if (above == nullptr) continue;
      above->Add(above_start, key, {sum.value, above_start == start ? sum.carried : 0});
    }
    for (const auto& [id, sum] : totals) {
      level.totals.Add(start, labels[id], 0, {sum.value, {}, sum.carried});
    }
    level.stacks.MayCut();
    level.totals.MayCut();
    if (above != nullptr) Flush(depth + 1, start);
  }

  void WriteCoverage(Level& level) {
    for (auto& [id, moments] : coverage) {
      for (TimeRange rest : moments.Ranges()) {
        while (!rest.empty()) {
          const TimeRange piece = rest.Intersect(CellOf(level.tier, rest.from));
          level.coverage.Add(piece.from, labels[id], 0, {.span = piece.length()});
          rest.from = piece.to;
        }
      }
      level.coverage.MayCut();
    }
  }

  void AddToMinute(Time minute, std::uint32_t labels_id, std::uint32_t stack, const Sum& sum) {
    levels[0].Add(minute, std::uint64_t{labels_id} << 32 | stack, sum);
    if (levels[0].waiting > kMaxWaitingRows) Flush(0, Time::max());
  }

  bool gauge;
  bool has_coverage;
  TimeRange range;
  std::deque<Level> levels;
  InternTable<std::string> labels;
  std::map<std::uint32_t, TimeSet> coverage;  // By labels.
};

Rollup::Rollup(Partition& out, std::int64_t series, bool gauge, bool has_coverage, TimeRange range)
    : state_(std::make_unique<State>(gauge, has_coverage, range)) {
  for (const Tier tier : kRollupTiers) state_->levels.emplace_back(out, series, tier);
}

Rollup::~Rollup() = default;

std::uint32_t Rollup::LabelsId(std::string_view labels) {
  return state_->labels.Intern(
      Hash64(labels), [&](const std::string& known) { return known == labels; },
      [&] { return std::string(labels); });
}

void Rollup::AddSample(Time time, std::uint32_t labels, std::uint32_t stack, const Amount& amount) {
  State& state = *state_;
  const TimeRange whole{time, time + std::max<Duration>(amount.span, state.gauge ? 1ms : 1ns)};
  TimeRange rest = state.range.Intersect(whole);
  if (state.gauge || amount.span > 0ns) AddCoverage(labels, rest);
  while (!rest.empty()) {
    const TimeRange minute = CellOf(Tier::kMinute, rest.from);
    const TimeRange piece = rest.Intersect(minute);
    Sum sum{state.gauge ? TimeWeighted(amount.value, piece.length())
                        : PartOf(amount.value, whole, piece)};
    if (state.gauge) (minute.Contains(time) ? sum.value.count : sum.carried) = amount.value.count;
    state.AddToMinute(minute.from, labels, stack, sum);
    rest.from = minute.to;
  }
}

void Rollup::AddMinute(Time minute, std::uint32_t labels, std::uint32_t stack,
                       const Amount& amount) {
  state_->AddToMinute(minute, labels, stack, {amount.value, amount.carried});
}

void Rollup::AddCoverage(std::uint32_t labels, TimeRange held) {
  if (state_->has_coverage) state_->coverage[labels].Add(held.Intersect(state_->range));
}

void Rollup::Advance(Time time) { state_->Flush(0, time); }

Result<std::vector<ChunkRef>> Rollup::Finish() {
  std::vector<ChunkRef> chunks;
  for (std::size_t depth = 0; Level & level : state_->levels) {
    state_->Flush(depth++, Time::max());
    state_->WriteCoverage(level);
    for (ChunkWriter* rows : {&level.stacks, &level.totals, &level.coverage}) {
      RETURN_IF_ERROR(rows->Finish());
      chunks.insert(chunks.end(), rows->written().begin(), rows->written().end());
    }
  }
  return chunks;
}

}  // namespace pilotlight::store
