#include "store/clickhouse/reader.h"

#include <algorithm>

#include "profile/spread.h"
#include "store/aggregator.h"
#include "store/clickhouse/sample_reader.h"
#include "store/clickhouse/statements.h"

namespace pilotlight::store::clickhouse {
namespace {

// Calls `visit` with each piece of `range` that is in one block.
template <class Visit>
void ForEachBlock(TimeRange range, const Split& split, Visit visit) {
  for (TimeRange piece; !range.empty(); range.from = piece.to) {
    piece = range;
    if (split.step != 0ns) piece.to = std::min(range.to, split.BlockOf(range.from) + split.step);
    visit(piece);
  }
}

// Spreads a minute's value evenly over `spans`, which lie within it, and adds what is in `range`. A
// gauge's snapshots all count in the first piece.
void SpreadMinute(const Sample& minute, std::span<const TimeRange> spans, TimeRange range,
                  const Split& split, Aggregator& aggregator) {
  const bool is_gauge = aggregator.profile().type.aggregation == Aggregation::kGauge;
  TimeRange all{Time(), Time()};  // The spans, laid end to end.
  for (const TimeRange span : spans) all.to += span.length();
  std::uint64_t snapshots = minute.value.count;
  for (Time offset; const TimeRange span : spans) {
    ForEachBlock(span.Intersect(range), is_gauge || split.spread ? split : Split{},
                 [&](TimeRange piece) {
                   const Time from = offset + (piece.from - span.from);
                   Value part = PartOf(minute.value, all, {from, from + piece.length()});
                   if (is_gauge) part.count = std::exchange(snapshots, 0);
                   aggregator.Add(minute.stack, minute.labels, split.BlockOf(piece.from), part);
                 });
    offset += span.length();
  }
}

class Reader final : public Source {
 public:
  Reader(const Schema& schema, View view) : schema_(schema), view_(std::move(view)) {}

  Result<Catalog> Describe(const Query& query, bool with_labels) override {
    Catalog catalog{.types = view_.types, .range = view_.Extent()};
    std::vector<ProfileType> types = catalog.types;
    if (!query.type.empty()) {
      std::erase_if(types, [&](auto& type) { return type.name != query.type; });
    }
    if (!with_labels || types.empty()) return catalog;
    const Plan plan(schema_, view_, query, {.all_labels = true}, /*with_stacks=*/false);
    RETURN_IF_ERROR(Select(SelectLabels(plan, types), query, [&](ByteReader& in) {
      std::set<std::string>& values = catalog.labels[std::string(in.String())];
      values.emplace(in.String());
    }));
    return catalog;
  }

  Result<Profile> Totals(const Query& query, const Split& split) override {
    return Build(query, split, /*with_stacks=*/false);
  }
  Result<Profile> Merge(const Query& query, const Split& split) override {
    return Build(query, split, /*with_stacks=*/true);
  }

  Result<Batch> Samples(const Query& query, std::size_t limit) override {
    ASSIGN_OR_RETURN(const ProfileType type, ChooseType(view_.types, query.type));
    const Plan plan(schema_, view_, query, {}, /*with_stacks=*/true);
    std::vector<std::string> notes;
    ASSIGN_OR_RETURN(const TimeRange observed, Observe(plan, type, query, notes));
    Batch answer{.types = {type}};
    SampleReader reader(schema_, type, query, answer.dictionary);
    RETURN_IF_ERROR(reader.Select(SelectSamples(plan, type, limit)));
    if (reader.samples.size() > limit) return TooManySamples(limit);
    RETURN_IF_ERROR(reader.Resolve(DayOf(plan.range().from)));
    answer.samples = std::move(reader.samples);
    std::ranges::stable_sort(answer.samples, {}, &Sample::time);
    // Samples that have only just arrived can be older than those that are gone.
    const Time first = answer.samples.empty() ? Time::max() : answer.samples.front().time;
    answer.range =
        observed.Intersect({.from = std::min(plan.samples_from().value_or(Time()), first)});
    if (answer.range.empty()) answer.range = TimeRange::None();
    return answer;
  }

 private:
  Result<> Select(const Statements& statements, const Query& query,
                  const std::function<void(ByteReader&)>& read_row) const {
    if (query.cancel.stop_requested()) return Cancelled();
    for (const std::string& sql : statements) {
      RETURN_IF_ERROR(schema_.connection().Select(sql, {query.cancel, query.memory}, read_row));
    }
    return {};
  }

  // Also makes sure that the runs have not lost their rows.
  Result<TimeRange> Observe(const Plan& plan, const ProfileType& type, const Query& query,
                            std::vector<std::string>& notes) const {
    TimeRange hull = TimeRange::None();
    std::set<std::uint64_t> stored;
    RETURN_IF_ERROR(Select(SelectObserved(plan, type), query, [&](ByteReader& in) {
      stored.insert(in.Fixed<std::uint64_t>());
      const TimeRange seen = plan.range().Intersect({ReadTime(in), ReadTime(in)});
      if (!seen.empty()) hull = hull.Hull(seen);
    }));
    const auto is_lost = [&](const Run& run) { return !stored.contains(run.id); };
    if (std::ranges::any_of(plan.whole_runs(), is_lost)) {
      return Fail(ErrorCode::kUnavailable,
                  "ClickHouse has lost a rollup; try again, since it is remade from the samples");
    }
    if (const auto lost = std::ranges::count_if(plan.sealed_runs(), is_lost); lost > 0) {
      notes.push_back(
          fmt::format("ClickHouse has lost {} of the rollups of days without samples, "
                      "so their values are missing",
                      lost));
    }
    return hull;
  }

  Result<> ReadCoverage(const Plan& plan, const ProfileType& type, const Query& query,
                        TimeSet& covered) const {
    return Select(SelectCoverage(plan, type), query, [&](ByteReader& in) {
      std::vector<Time> starts;
      ReadArray(in, [&] { starts.push_back(ReadTime(in)); });
      if (in.Varint() != starts.size()) in.Invalidate();
      for (const Time start : starts) covered.Add({start, ReadTime(in)});
    });
  }

  Result<Profile> Build(const Query& query, const Split& split, bool with_stacks) const {
    ASSIGN_OR_RETURN(const ProfileType type, ChooseType(view_.types, query.type));
    const bool is_gauge = type.aggregation == Aggregation::kGauge;
    const Plan plan(schema_, view_, query, split, with_stacks);
    Aggregator aggregator(type, split.step, query.memory);
    Profile& profile = aggregator.profile();
    ASSIGN_OR_RETURN(profile.range, Observe(plan, type, query, profile.notes));

    TimeSet covered;
    if (is_gauge || split.coverage) RETURN_IF_ERROR(ReadCoverage(plan, type, query, covered));
    if (split.coverage) profile.covered = covered.Within(plan.range());
    for (const TimeRange held :
         is_gauge ? covered.Within(plan.range()) : std::vector<TimeRange>()) {
      ForEachBlock(held, split, [&](TimeRange piece) {
        aggregator.AddCoverage(split.BlockOf(piece.from), piece);
      });
    }

    SampleReader reader(schema_, type, query, profile.dictionary);
    RETURN_IF_ERROR(reader.Select(SelectSums(plan, type, split, with_stacks)));
    const std::size_t in_blocks = reader.samples.size();
    RETURN_IF_ERROR(reader.Select(SelectLooseMinutes(plan, type, split, with_stacks)));
    ASSIGN_OR_RETURN(const bool whole, reader.Resolve(DayOf(plan.range().from)));
    TimeRange rounded = TimeRange::None();
    for (std::size_t added = 0; Sample & sum : reader.samples) {
      if (is_gauge) sum.value = TimeWeighted(sum.value, sum.span) + Value{.count = sum.value.count};
      if (added < in_blocks) {
        aggregator.Add(sum.stack, sum.labels, sum.time, sum.value);
      } else {
        const TimeRange minute = CellOf(Tier::kMinute, sum.time);
        SpreadMinute(sum, is_gauge ? covered.Within(minute) : std::vector{minute}, plan.range(),
                     split, aggregator);
        rounded = rounded.Hull(minute);
      }
      if (added++ % 4096 == 0) RETURN_IF_ERROR(aggregator.ChargeMemory());
    }

    if (!whole) {
      profile.notes.emplace_back(
          "ClickHouse has lost some stacks or frames, shown as [lost]; totals are right, and each "
          "returns once it is sampled again");
    }
    if (!rounded.empty()) {
      profile.notes.push_back(RoundedNote(rounded.to));
      // Rates divide by this, so it must hold all that the minutes are spread over.
      profile.range = profile.range.Hull(rounded.Intersect(plan.range()));
    }
    if (const auto lost = plan.lost_labels(); !lost.empty()) {
      profile.notes.push_back(UnlabelledNote(lost, plan.samples_from().value_or(Time())));
    }
    return std::move(aggregator).Finish(split.integrate);
  }

  const Schema& schema_;
  const View view_;
};

}  // namespace

Result<std::shared_ptr<Source>> OpenSnapshot(const Schema& schema, Time horizon) {
  ASSIGN_OR_RETURN(View view, ReadView(schema, horizon));
  return std::make_shared<Reader>(schema, std::move(view));
}

}  // namespace pilotlight::store::clickhouse
