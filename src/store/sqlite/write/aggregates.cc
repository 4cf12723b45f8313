#include "store/sqlite/write/aggregates.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "profile/intern_table.h"
#include "profile/labels.h"
#include "store/packed_labels.h"
#include "store/sqlite/format/chunk_writer.h"

namespace pilotlight::store {
namespace {

constexpr std::size_t kMaxAggregates = 16;
constexpr std::size_t kMinSeriesPerAggregate = 4;
// The minutes' stacks are most of a rollup. They are summed only where this many series run at
// once.
constexpr int kMinConcurrency = 8;

// Most values first. Nearly every query names the service or the source, so those stay.
std::vector<std::string> LabelsThatVary(std::span<const WrittenSeries> series) {
  struct Seen {
    std::set<std::string_view> values;
    std::size_t series = 0;
  };
  std::map<std::string_view, Seen> by_name;
  for (const WrittenSeries& each : series) {
    for (const auto& [name, value] : UnpackLabels(each.labels)) {
      by_name[name].values.insert(value);
      ++by_name[name].series;
    }
  }
  std::vector<std::string> names;
  for (auto& [name, seen] : by_name) {
    if (seen.series < series.size()) seen.values.emplace();
    if (seen.values.size() > 1 && name != labels::kService && name != labels::kSource) {
      names.emplace_back(name);
    }
  }
  std::ranges::stable_sort(names, std::greater(),
                           [&](const std::string& name) { return by_name[name].values.size(); });
  return names;
}

bool ManyRunAtOnce(std::span<const WrittenSeries> series) {
  TimeRange hull = TimeRange::None();
  Duration sum{};
  for (const WrittenSeries& each : series) {
    for (const ChunkRef& ref : each.chunks) {
      if (ref.tier != Tier::kMinute || ref.layer != Layer::kStacks) continue;
      hull = hull.Hull(ref.range);
      sum += ref.range.length();
    }
  }
  return sum >= hull.length() * kMinConcurrency;
}

// Adds up the rows that have the same time, labels, stack and span. Rows may come twice, so when
// too many are waiting it writes them early.
Result<> SumChunks(Partition& rollup, std::vector<ChunkRef> refs, ChunkWriter& out) {
  constexpr std::size_t kMaxWaitingRows = 200'000;
  using Key = std::pair<std::uint64_t, std::int64_t>;  // Labels and stack; span.
  std::map<Time, boost::unordered_flat_map<Key, Amount>> cells;
  std::size_t waiting = 0;
  InternTable<std::string> label_sets;
  const auto write_before = [&](Time time) {
    for (; !cells.empty() && cells.begin()->first < time; cells.erase(cells.begin())) {
      const auto& [start, rows] = *cells.begin();
      for (const auto& [key, amount] : rows) {
        out.Add(start, label_sets[key.first >> 32], key.first & UINT32_MAX, amount);
      }
      waiting -= rows.size();
      out.MayCut();
    }
  };
  const auto add = [&](const ChunkRef& ref, Chunk& chunk) {
    write_before(waiting > kMaxWaitingRows ? Time::max() : ref.range.from);
    for (const Chunk::Run& run : chunk.runs) {
      const std::string& set = chunk.label_sets[run.labels];
      const std::uint64_t labels = label_sets.Intern(
          Hash64(set), [&](const std::string& known) { return known == set; }, [&] { return set; });
      auto& cell = cells[run.time];
      waiting -= cell.size();
      for (std::uint32_t row = run.start; row < run.end; ++row) {
        const Amount& amount = chunk.amounts[chunk.amount_ids[row]];
        Amount& sum = cell[{labels << 32 | chunk.stacks[row], amount.span.count()}];
        sum = {sum.value + amount.value, amount.span, sum.carried + amount.carried};
      }
      waiting += cell.size();
    }
    return Result<>();
  };
  std::ranges::sort(refs, {}, [](const ChunkRef& ref) { return ref.range.from; });
  RETURN_IF_ERROR(rollup.ReadChunks(refs, /*with_rows=*/true, add));
  write_before(Time::max());
  return out.Finish();
}

}  // namespace

std::vector<Aggregate> PlanAggregates(std::span<const WrittenSeries> series, SeriesGroup& group) {
  const std::size_t limit = std::min(kMaxAggregates, series.size() / kMinSeriesPerAggregate);
  if (limit == 0) return {};
  std::set<std::string> omitted;
  for (const std::string& name : LabelsThatVary(series)) {
    omitted.insert(name);
    std::map<std::string, std::vector<const WrittenSeries*>> members;
    for (const WrittenSeries& each : series) {
      ByteWriter kept;
      for (const LabelText label : UnpackLabels(each.labels)) {
        if (!omitted.contains(std::string(label.name))) PackLabel(label, kept);
      }
      members[kept.Take()].push_back(&each);
    }
    if (members.size() > limit) continue;
    group.aggregates = {group.members.end, group.members.end + std::ssize(members)};
    group.omitted = std::move(omitted);
    group.has_minute_stacks = ManyRunAtOnce(series);
    std::vector<Aggregate> aggregates;
    aggregates.reserve(members.size());
    for (auto& [labels, list] : members) aggregates.push_back({labels, std::move(list)});
    return aggregates;
  }
  return {};
}

Result<> WriteAggregate(Partition& rollup, const SeriesGroup& group, const Aggregate& aggregate,
                        std::int64_t id) {
  std::map<std::pair<Tier, Layer>, std::vector<ChunkRef>> chunks;
  for (const WrittenSeries* member : aggregate.members) {
    for (const ChunkRef& ref : member->chunks) {
      if (group.HasAggregates(ref.tier, ref.layer)) chunks[{ref.tier, ref.layer}].push_back(ref);
    }
  }
  for (auto& [kind, refs] : chunks) {
    ChunkWriter out(rollup, id, kind.first, kind.second);
    RETURN_IF_ERROR(SumChunks(rollup, std::move(refs), out));
  }
  return {};
}

}  // namespace pilotlight::store
