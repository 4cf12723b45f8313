#include "store/clickhouse/clickhouse_store.h"

#include <algorithm>

#include "profile/intern_table.h"
#include "profile/profile_builder.h"
#include "store/answer.h"
#include "store/background.h"
#include "store/clickhouse/content.h"
#include "store/clickhouse/rollups.h"
#include "store/clickhouse/statements.h"
#include "store/clickhouse/writer.h"

namespace pilotlight {
namespace store::clickhouse {
namespace {

// Reads the columns from `scale` on. A sample's stack is a position in `hashes` until Resolve.
class SampleReader {
 public:
  SampleReader(const ProfileType& type, Dictionary& dictionary)
      : scale_(type.scale), dictionary_(dictionary) {}

  void Read(ByteReader& in, Sample& sample) {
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

  Result<> Resolve(const Schema& schema, std::uint32_t first_day, const std::stop_token& cancel,
                   std::span<Sample> samples) {
    if (rescaled_)
      return Fail(ErrorCode::kUnavailable, "a type changed during the query; try again");
    std::vector<Hash128> hashes(hashes_.size());
    for (std::uint32_t at = 0; at < hashes.size(); ++at) hashes[at] = hashes_[at];
    ASSIGN_OR_RETURN(const auto ids, FetchStacks(schema, hashes, first_day, cancel, dictionary_));
    for (Sample& sample : samples) sample.stack = ids[Index(sample.stack)];
    return {};
  }

 private:
  int scale_;
  Dictionary& dictionary_;
  InternTable<Hash128> hashes_;
  bool rescaled_ = false;
};

void ReadTimeAndSpan(ByteReader& in, Sample& sample) {
  sample.time = TimeFromNanos(in.Fixed<std::int64_t>());
  sample.span = Duration(in.Fixed<std::int64_t>());
}

class ClickHouseStore final : public Store {
 public:
  explicit ClickHouseStore(Schema schema) : schema_(std::move(schema)), writer_(schema_) {
    if (schema_.options().background) {
      thread_ = Repeat(1h, [this](const std::stop_token& stop) { return KeepUp(stop); });
    }
  }

  Result<> Write(const Batch& batch) override {
    const Result<> written = writer_.Write(batch);
    return tally_.Count(batch, written ? Result<bool>(true) : Fail(written.error()));
  }
  Result<> AddNames(const Names& names) override { return writer_.AddNames(names); }

  Result<Catalog> Describe(const Query& query, bool with_labels) override {
    Catalog catalog;
    ASSIGN_OR_RETURN(catalog.types, schema_.ReadTypes(query.cancel));
    const Query everything{.cancel = query.cancel};
    ASSIGN_OR_RETURN(catalog.range, Watched(Statements(schema_, everything), "", query.cancel));
    std::vector<ProfileType> types = catalog.types;
    if (!query.type.empty())
      std::erase_if(types, [&](auto& type) { return type.name != query.type; });
    if (!with_labels || types.empty()) return catalog;
    RETURN_IF_ERROR(
        node().Select(Statements(schema_, query).Labels(types), query.cancel, [&](ByteReader& in) {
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
    const Statements statements(schema_, query);
    Batch answer{.types = {type}};
    SampleReader reader(type, answer.dictionary);
    RETURN_IF_ERROR(
        node().Select(statements.Samples(type, limit), query.cancel, [&](ByteReader& in) {
          ReadTimeAndSpan(in, answer.samples.emplace_back());
          reader.Read(in, answer.samples.back());
        }));
    if (answer.samples.size() > limit) return TooManySamples(limit);
    RETURN_IF_ERROR(reader.Resolve(schema_, statements.first_day(), query.cancel, answer.samples));
    std::ranges::stable_sort(answer.samples, {}, &Sample::time);
    ASSIGN_OR_RETURN(answer.range, Watched(statements, type.name, query.cancel));
    return answer;
  }

  StoreStats Stats() override { return tally_.Read(); }
  Result<> Compact() override { return KeepUp({}); }

 private:
  const Connection& node() const { return schema_.connection(); }

  Result<> KeepUp(const std::stop_token& cancel) const {
    RETURN_IF_ERROR(schema_.DropExpiredDays(cancel));
    return RollUpDays(schema_, cancel);
  }

  Result<ProfileType> FindType(const Query& query) const {
    ASSIGN_OR_RETURN(const auto types, schema_.ReadTypes(query.cancel));
    return ChooseType(types, query.type);
  }

  Result<TimeRange> Watched(const Statements& statements, std::string_view type,
                            const std::stop_token& cancel) const {
    TimeRange hull = TimeRange::None();
    RETURN_IF_ERROR(node().Select(statements.Watched(type), cancel, [&](ByteReader& in) {
      hull = statements.range().Intersect(
          {TimeFromNanos(in.Fixed<std::int64_t>()), TimeFromNanos(in.Fixed<std::int64_t>())});
    }));
    return hull.empty() ? TimeRange::None() : hull;
  }

  Result<Profile> Build(const Query& query, const Split& split, bool with_stacks) const {
    ASSIGN_OR_RETURN(const ProfileType type, FindType(query));
    const Statements statements(schema_, query);
    std::map<std::uint32_t, std::uint64_t> runs;
    if (statements.SuitsRollups(type, split)) {
      std::vector<std::string> labels = split.labels;
      for (const Matcher& matcher : query.selector.matchers) labels.emplace_back(matcher.name());
      ASSIGN_OR_RETURN(runs, CurrentRuns(schema_, statements.first_day(), labels, query.cancel));
    }
    Answer answer(type, split.step);
    SampleReader reader(type, answer.profile().dictionary);
    std::vector<Sample> sums;  // Their time is their block.
    for (const std::string& sql : statements.Sums(type, split, with_stacks, runs)) {
      RETURN_IF_ERROR(node().Select(sql, query.cancel, [&](ByteReader& in) {
        Sample sum;
        ReadTimeAndSpan(in, sum);
        const bool is_coverage = in.Fixed<std::uint8_t>() != 0;
        reader.Read(in, sum);
        is_coverage ? answer.Cover(split.BlockOf(sum.time), {sum.time, sum.time + sum.span})
                    : sums.push_back(sum);
      }));
    }
    RETURN_IF_ERROR(reader.Resolve(schema_, statements.first_day(), query.cancel, sums));
    for (const Sample& sum : sums) {
      Value value =
          type.aggregation == Aggregation::kGauge ? Weighed(sum.value, sum.span) : sum.value;
      value.count = sum.value.count;
      answer.Book(sum.stack, sum.labels, sum.time, value);
    }
    ASSIGN_OR_RETURN(answer.profile().range, Watched(statements, type.name, query.cancel));
    return std::move(answer).Finish();
  }

  const Schema schema_;
  Writer writer_;
  WriteTally tally_;
  std::jthread thread_;
};

}  // namespace
}  // namespace store::clickhouse

Result<std::unique_ptr<Store>> OpenClickHouse(ClickHouseOptions options) {
  ASSIGN_OR_RETURN(auto schema, store::clickhouse::Schema::Open(std::move(options)));
  return std::make_unique<store::clickhouse::ClickHouseStore>(std::move(schema));
}

}  // namespace pilotlight
