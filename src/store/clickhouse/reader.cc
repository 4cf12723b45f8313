#include "store/clickhouse/reader.h"

#include <algorithm>

#include "profile/intern_table.h"
#include "profile/profile_builder.h"
#include "profile/spread.h"
#include "store/aggregator.h"
#include "store/clickhouse/dictionary.h"
#include "store/clickhouse/rollups.h"
#include "store/clickhouse/statements.h"
#include "store/rollup_rule.h"

namespace pilotlight::store::clickhouse {
namespace {

// How far the clocks of servers may differ, and an insert take, for a snapshot to hold.
constexpr Duration kArrivalSlack = 1min;

ReadContext ContextOf(const Query& query) { return {query.cancel, query.memory}; }

// Collects rows as samples. Their stacks are positions in `hashes_` until Resolve.
class SampleReader {
 public:
  SampleReader(const ProfileType& type, const Query& query, Dictionary& dictionary)
      : scale_(type.scale), context_(ContextOf(query)), dictionary_(dictionary) {}

  // The rows of Statements::Sums have a role, by which they go to `samples` or `coverage`.
  Result<> Select(const Connection& node, std::string_view sql, bool has_role) {
    Result<> charged;
    const Result<> selected = node.Select(sql, context_, [&](ByteReader& in) {
      Sample sample{TimeFromNanos(in.Fixed<std::int64_t>()), Duration(in.Fixed<std::int64_t>())};
      const bool is_coverage = has_role && in.Fixed<std::uint8_t>() != 0;
      ReadValue(in, sample);
      (is_coverage ? coverage : samples).push_back(sample);
      if (++rows_ % 4096 != 0) return;
      charged = memory_.GrowTo(2 * rows_ * sizeof(Sample) + dictionary_.MemoryBytes());
      if (!charged) in.Invalidate();
    });
    return charged ? selected : charged;
  }

  // False if a stack is lost.
  Result<bool> Resolve(const Schema& schema, std::uint32_t first_day) {
    if (rescaled_) {
      return Fail(ErrorCode::kUnavailable, "a type changed during the query; try again");
    }
    std::vector<Hash128> hashes(hashes_.size());
    for (std::uint32_t at = 0; at < hashes.size(); ++at) hashes[at] = hashes_[at];
    ASSIGN_OR_RETURN(const FetchedStacks stacks,
                     FetchStacks(schema, hashes, first_day, context_, dictionary_));
    for (Sample& sample : samples) sample.stack = stacks.ids[Index(sample.stack)];
    return !stacks.incomplete;
  }

  std::vector<Sample> samples;
  std::vector<Sample> coverage;

 private:
  void ReadValue(ByteReader& in, Sample& sample) {
    const int scale = in.Fixed<std::uint8_t>();
    rescaled_ = rescaled_ || scale > scale_;
    std::vector<LabelText> labels;
    ReadArray(in, [&] { labels.push_back({in.String()}); });
    if (in.Varint() != labels.size()) in.Invalidate();
    for (LabelText& label : labels) label.value = in.String();
    sample.labels = dictionary_.AddLabels(labels);
    const auto hash = in.Fixed<Hash128>();
    sample.stack = StackId{hashes_.Intern(
        hash.low, [&](Hash128 known) { return known == hash; }, [&] { return hash; })};
    Uint128 sum = 0;
    for (const int shift : {0, 32, 64, 96}) sum += Uint128{in.Fixed<std::uint64_t>()} << shift;
    const Value value{static_cast<Int128>(sum), in.Fixed<std::uint64_t>(), in.Fixed<double>()};
    sample.value = value.Times(PowerOfTen(scale_ - scale));
  }

  int scale_;
  ReadContext context_;
  MemoryReservation memory_{context_.memory};
  Dictionary& dictionary_;
  InternTable<Hash128> hashes_;
  std::size_t rows_ = 0;
  bool rescaled_ = false;
};

class Reader final : public Source {
 public:
  Reader(const Schema& schema, View view, std::optional<std::vector<ProfileType>> types)
      : schema_(schema), view_(std::move(view)), types_(std::move(types)) {}

  Result<Catalog> Describe(const Query& query, bool with_labels) override {
    Catalog catalog;
    ASSIGN_OR_RETURN(catalog.types, Types(query));
    const Query everything{.cancel = query.cancel};
    Statements of_everything(schema_, view_, everything);
    ASSIGN_OR_RETURN(catalog.range, Observe(of_everything, "", query));
    std::vector<ProfileType> types = catalog.types;
    if (!query.type.empty())
      std::erase_if(types, [&](auto& type) { return type.name != query.type; });
    if (!with_labels || types.empty()) return catalog;
    Statements statements(schema_, view_, query);
    RETURN_IF_ERROR(Observe(statements, query.type, query));
    RETURN_IF_ERROR(node().Select(statements.Labels(types), ContextOf(query), [&](ByteReader& in) {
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
    ASSIGN_OR_RETURN(const ProfileType type, FindType(query));
    Statements statements(schema_, view_, query);
    ASSIGN_OR_RETURN(const TimeRange observed, Observe(statements, type.name, query));
    Batch answer{.range = observed, .types = {type}};
    SampleReader reader(type, query, answer.dictionary);
    RETURN_IF_ERROR(reader.Select(node(), statements.Samples(type, limit), /*has_role=*/false));
    if (reader.samples.size() > limit) return TooManySamples(limit);
    RETURN_IF_ERROR(reader.Resolve(schema_, statements.first_day()));
    answer.samples = std::move(reader.samples);
    std::ranges::stable_sort(answer.samples, {}, &Sample::time);
    return answer;
  }

 private:
  const Connection& node() const { return schema_.connection(); }

  Result<std::vector<ProfileType>> Types(const Query& query) const {
    return types_ ? *types_ : schema_.ReadTypes(query.cancel);
  }

  Result<ProfileType> FindType(const Query& query) const {
    ASSIGN_OR_RETURN(const auto types, Types(query));
    return ChooseType(types, query.type);
  }

  // Also tells `statements` how far back to look.
  Result<TimeRange> Observe(Statements& statements, std::string_view type,
                            const Query& query) const {
    TimeRange hull = TimeRange::None();
    RETURN_IF_ERROR(node().Select(statements.Observed(type), ContextOf(query), [&](ByteReader& in) {
      hull = statements.range().Intersect(
          {TimeFromNanos(in.Fixed<std::int64_t>()), TimeFromNanos(in.Fixed<std::int64_t>())});
      statements.SetMaxSpan(Duration(in.Fixed<std::int64_t>()));
    }));
    return hull.empty() ? TimeRange::None() : hull;
  }

  Result<std::vector<TimeRange>> Coverage(const Statements& statements, const ProfileType& type,
                                          const Runs& runs, const Query& query) const {
    std::vector<TimeRange> covered;
    for (const std::string& sql : statements.Coverage(type, runs)) {
      RETURN_IF_ERROR(node().Select(sql, ContextOf(query), [&](ByteReader& in) {
        const std::size_t first = covered.size();
        ReadArray(in, [&] { covered.push_back({TimeFromNanos(in.Fixed<std::int64_t>())}); });
        if (in.Varint() != covered.size() - first) in.Invalidate();
        for (TimeRange& range : std::span(covered).subspan(first)) {
          range =
              statements.range().Intersect({range.from, TimeFromNanos(in.Fixed<std::int64_t>())});
        }
      }));
    }
    std::erase_if(covered, [](TimeRange range) { return range.empty(); });
    return covered;
  }

  Result<Profile> Build(const Query& query, const Split& split, bool with_stacks) const {
    ASSIGN_OR_RETURN(const ProfileType type, FindType(query));
    Statements statements(schema_, view_, query);
    ASSIGN_OR_RETURN(const TimeRange observed, Observe(statements, type.name, query));
    Runs runs;
    if (statements.SuitsRollups(type, split)) {
      std::vector<std::string> labels = split.labels;
      for (const Matcher& matcher : query.selector.matchers) labels.emplace_back(matcher.name());
      ASSIGN_OR_RETURN(
          runs, CurrentRuns(schema_, statements.first_day(), labels, view_.visible, query.cancel));
    }
    Aggregator aggregator(type, split.step, query.memory);
    Profile& profile = aggregator.profile();
    SampleReader reader(type, query, profile.dictionary);
    for (const std::string& sql : statements.Sums(type, split, with_stacks, runs)) {
      RETURN_IF_ERROR(reader.Select(node(), sql, /*has_role=*/true));
    }
    ASSIGN_OR_RETURN(const bool whole, reader.Resolve(schema_, statements.first_day()));
    if (!whole) {
      profile.notes.emplace_back(
          "ClickHouse has lost some stacks or frames, shown as [lost]; totals are right, and each "
          "returns once it is sampled again");
    }
    for (const Sample& held : reader.coverage) {
      aggregator.AddCoverage(split.BlockOf(held.time), {held.time, held.time + held.span});
    }
    // The time of a sum is its block.
    for (std::size_t added = 0; const Sample& sum : reader.samples) {
      Value value =
          type.aggregation == Aggregation::kGauge ? TimeWeighted(sum.value, sum.span) : sum.value;
      value.count = sum.value.count;
      aggregator.Add(sum.stack, sum.labels, sum.time, value);
      if (added++ % 4096 == 0) RETURN_IF_ERROR(aggregator.ChargeMemory());
    }
    profile.range = observed;
    if (split.coverage) {
      for (const Sample& held : reader.coverage) {
        profile.covered.push_back({held.time, held.time + held.span});
      }
      if (type.aggregation == Aggregation::kSum) {
        ASSIGN_OR_RETURN(profile.covered, Coverage(statements, type, runs, query));
      }
      Unite(profile.covered);
    }
    return std::move(aggregator).Finish(split.integrate);
  }

  const Schema& schema_;
  const View view_;
  const std::optional<std::vector<ProfileType>> types_;  // Read for each query if unset.
};

}  // namespace

std::shared_ptr<Source> OpenReader(const Schema& schema, Time horizon) {
  return std::make_shared<Reader>(schema, View{horizon}, std::nullopt);
}

// An insert shows some time after its stamp, so the recent ones that show already are listed.
Result<std::shared_ptr<Source>> OpenSnapshot(const Schema& schema, Time horizon) {
  const Time now = Now();
  const std::string recent =
      fmt::format("{} AND time > {} AND time < {}", RowsOfKind(kArrival),
                  Number(now - kArrivalSlack), Number(now + 10 * kArrivalSlack));
  std::vector<std::int64_t> arrived{0};
  RETURN_IF_ERROR(schema.connection().Select(
      fmt::format("SELECT DISTINCT time FROM {} WHERE {}", schema.Table("samples"), recent), {},
      [&](ByteReader& in) { arrived.push_back(in.Fixed<std::int64_t>()); }));
  // A batch's rows are all on one shard, which can so look at its own.
  std::string visible =
      fmt::format(" AND batch_low NOT IN (SELECT batch_low FROM {} WHERE {} AND time NOT IN {})",
                  schema.LocalTable("samples"), recent, NumberList(arrived));
  ASSIGN_OR_RETURN(auto types, schema.ReadTypes());
  return std::make_shared<Reader>(schema, View{horizon, std::move(visible)}, std::move(types));
}

}  // namespace pilotlight::store::clickhouse
