#include "store/clickhouse/rollup.h"

#include "base/text.h"
#include "profile/labels.h"
#include "store/clickhouse/spread_sql.h"
#include "store/tier_plan.h"

namespace pilotlight::store::clickhouse {
namespace {

// The low 64 bits of a row's sum. Sums of them wrap around, but alike however rows are cut.
constexpr std::string_view kLowBits = "(sum0 + bitShiftLeft(sum1, 32))";

std::string Is(Layer layer) { return fmt::format("layer = {}", Index(layer)); }
std::string Is(Tier tier) { return fmt::format("tier = {}", Index(tier)); }
std::string Literal(auto layer_or_tier) { return fmt::format("toUInt8({})", Index(layer_or_tier)); }

std::unexpected<Error> Mismatch(const Run& run) {
  return Fail(ErrorCode::kUnavailable,
              "a rollup of {} does not add up to its source, as when a replica lags",
              FormatRfc3339(StartOf(run.day)));
}

// Writes the rows of one run.
class RunWriter {
 public:
  RunWriter(const Schema& schema, Run run, std::stop_token cancel)
      : schema_(schema), run_(std::move(run)), cancel_(std::move(cancel)) {
    run_.id = RandomId().low;
    key_ = fmt::format("toUInt32({}), toUInt64({})", run_.day, run_.id);
  }

  // The union of the spans of the rows `from`, which are given as "TABLE WHERE ...".
  void AddSpans(Layer layer, std::string_view labels, std::string_view end, std::string_view from) {
    Add("day, run, layer, type, service, label_names, label_values, time, span",
        fmt::format(
            "SELECT {}, {}, type, service, kept_names, kept_values, covered_from,"
            " covered_to - covered_from FROM (SELECT type, service, kept_names, kept_values, {}"
            " FROM (SELECT DISTINCT type, service, {}, time AS span_start, {} AS span_end FROM {})"
            " GROUP BY type, service, kept_names, kept_values)"
            " ARRAY JOIN starts AS covered_from, ends AS covered_to",
            key_, Literal(layer), kUnitedSpans, labels, end, from));
  }

  // `layer` and `tier` are expressions, and `carried` is a sum.
  void AddSums(std::string_view layer, std::string_view tier, std::string_view labels,
               bool with_stacks, const Summed& summed, std::string_view carried = "toUInt64(0)") {
    const std::string_view stack = with_stacks ? ", stack_low, stack_high" : "";
    Add(fmt::format("day, run, layer, tier, type, service, time, scale, label_names, label_values,"
                    " {}, carried{}",
                    kValueColumns, stack),
        fmt::format("SELECT {}, {} AS new_layer, {} AS new_tier, type, service, {} AS cell, scale,"
                    " {}, {}, {}{} FROM {} GROUP BY {}{}type, service, cell, scale, kept_names,"
                    " kept_values{}",
                    key_, layer, tier, summed.block, labels, summed.values, carried, stack,
                    summed.from, layer == "layer" ? "layer, " : "", tier == "tier" ? "tier, " : "",
                    stack));
  }

  // From the run's rows of the tier below.
  void AddTier(Tier tier) {
    const std::string cell = BlockSql("time", kStorableTime, {.step = StepOf(tier)});
    AddSums("layer", Literal(tier), kAllLabels, /*with_stacks=*/true,
            {cell, std::string(kValueSums), Own(Is(Tier(Index(tier) - 1)))},
            fmt::format("sum(carried * (time = {}))", cell));
  }

  void AddLongSamples(std::string_view from) {
    const std::string columns = fmt::format(
        "type, service, time, span, scale, label_names, label_values, stack_low, stack_high, {}",
        kValueColumns);
    Add("day, run, layer, " + columns, fmt::format("SELECT {}, {}, {} FROM {}", key_,
                                                   Literal(Layer::kLongSamples), columns, from));
  }

  std::string Own(std::string_view condition) const {
    return fmt::format("{} WHERE run = {} AND {}", schema_.Table("sums"), run_.id, condition);
  }

  // It is listed first, so that its rows are deleted if it is never finished.
  Result<Run> Write() && {
    const bool seals = std::exchange(run_.is_sealed, false);
    RETURN_IF_ERROR(WriteRuns(schema_, {&run_, 1}, Run::State::kBegun));
    if (const Result<> filled = Fill(seals); !filled) {
      if (!cancel_.stop_requested()) {
        std::ignore = WriteRuns(schema_, {&run_, 1}, Run::State::kRetired);
      }
      return Fail(filled.error());
    }
    run_.is_sealed = seals;
    RETURN_IF_ERROR(WriteRuns(schema_, {&run_, 1}, Run::State::kLive));
    return run_;
  }

 private:
  void Add(std::string_view columns, std::string select) {
    inserts_.emplace_back(fmt::format("{} ({})", schema_.Table("sums"), columns),
                          std::move(select));
  }

  Result<> Fill(bool seals) const {
    for (const auto& [table, select] : inserts_) {
      RETURN_IF_ERROR(schema_.connection().InsertSelected(table, select, cancel_));
    }
    RETURN_IF_ERROR(schema_.connection().AwaitReplicas(cancel_));
    return Check(seals);
  }

  Result<> Check(bool seals) const {
    std::map<std::pair<Layer, Tier>, std::uint64_t> sums;
    RETURN_IF_ERROR(schema_.connection().Select(
        fmt::format("SELECT layer, tier, sum({} + observations) FROM {} GROUP BY layer, tier",
                    kLowBits, Own("1")),
        {cancel_}, [&](ByteReader& in) {
          std::uint64_t& sum = sums[{in.Fixed<Layer>(), in.Fixed<Tier>()}];
          sum = in.Fixed<std::uint64_t>();
        }));
    bool is_whole = sums.contains({Layer::kWatched, Tier::kSamples});
    const std::uint64_t rolled_up = run_.checksum - sums[{Layer::kLongSamples, Tier::kSamples}];
    for (const Tier tier : kRollupTiers) {
      for (const Layer layer : {Layer::kStacks, Layer::kTotals, Layer::kDetailedTotals}) {
        if (layer == Layer::kDetailedTotals && (seals || tier == Tier::kMinute)) continue;
        is_whole = is_whole && sums[{layer, tier}] == rolled_up;
      }
    }
    return is_whole ? Result<>() : Mismatch(run_);
  }

  const Schema& schema_;
  Run run_;
  std::stop_token cancel_;
  std::string key_;
  std::vector<std::pair<std::string, std::string>> inserts_;  // A table, and what to select.
};

// The samples that a run is to hold.
class Input {
 public:
  Input(const Schema& schema, const Run& run, std::span<const ProfileType> types)
      : schema_(schema),
        // It makes a batch that was inserted twice count once, in the epoch of its last insert.
        table_(schema.Table("samples") + " FINAL"),
        its_(fmt::format("day = {} AND epoch >= {} AND epoch < {}", run.day, run.first_epoch,
                         run.end_epoch)) {
    std::vector<std::string_view> gauges;
    std::vector<std::string_view> measures;
    for (const ProfileType& type : types) {
      if (type.aggregation == Aggregation::kGauge) gauges.push_back(type.name);
      if (type.is_measure()) measures.push_back(type.name);
    }
    is_gauge_ = "(" + TypeIn(gauges) + ")";
    is_measure_ = TypeIn(measures);
  }

  Result<> ReadExtent(Run& run, const std::stop_token& cancel) {
    std::uint64_t batches = 0;
    RETURN_IF_ERROR(schema_.connection().Select(
        fmt::format("SELECT sum({}), min(time), max(time + span), max(span) FROM {} WHERE {} AND"
                    " kind = {}",
                    kBatchHash, table_, its_, Index(kWatched)),
        {cancel}, [&](ByteReader& in) {
          batches = in.Fixed<std::uint64_t>();
          run.extent = {ReadTime(in), ReadTime(in)};
          run.max_span = Duration(in.Fixed<std::int64_t>());
        }));
    if (batches != run.batches) return Mismatch(run);
    its_ += " AND " + Within(run.extent);  // For the index.
    return {};
  }

  // With the batches again, so that both are of the same rows.
  Result<> ReadChecksum(Run& run, const std::stop_token& cancel) const {
    std::uint64_t batches = 0;
    RETURN_IF_ERROR(schema_.connection().Select(
        fmt::format(
            "SELECT sumIf({0}, kind = {1}), sumIf({2} * toUInt64(if({3}, intDiv({4}, 1000000) -"
            " intDiv(time, 1000000), 1)) + observations, kind = {5}) FROM {6} WHERE {7} AND"
            " kind <= {5}",
            kBatchHash, Index(kWatched), kLowBits, is_gauge_, kGaugeEnd, Index(kSample), table_,
            its_),
        {cancel}, [&](ByteReader& in) {
          batches = in.Fixed<std::uint64_t>();
          run.checksum = in.Fixed<std::uint64_t>();
        }));
    return batches == run.batches ? Result<>() : Mismatch(run);
  }

  // Gives KeptLabels. Those such as a request's id would make a rollup no smaller than its samples.
  Result<std::string> ChooseLabels(Run& run, const std::stop_token& cancel) const {
    std::string keeps = fmt::format("NOT has({}, name)", QuoteArray(kShortLivedLabels));
    std::map<std::string, std::vector<std::string>> services;  // By label.
    RETURN_IF_ERROR(schema_.connection().Select(
        fmt::format("SELECT DISTINCT name, service FROM (SELECT name, service, uniq(value) AS count"
                    " FROM (SELECT DISTINCT service, intDiv(time, {}) AS period,"
                    " cityHash64({}, {}, {}) AS place, {} FROM {} WHERE {} AND kind = {})"
                    " ARRAY JOIN kept_names AS name, kept_values AS value"
                    " GROUP BY name, service, place, period) WHERE count > {}",
                    Number(kLabelWindow), LabelValue(labels::kHost), LabelValue("pod"),
                    LabelValue("instance"), KeptLabels(keeps), schema_.Table("samples"), its_,
                    Index(kSample), kMaxLabelValues),
        {cancel}, [&](ByteReader& in) {
          std::vector<std::string>& with_label = services[std::string(in.String())];
          with_label.emplace_back(in.String());
        }));
    for (const auto& [name, with_label] : services) {
      run.left_out.push_back(name);
      keeps += fmt::format(" AND NOT (name = {} AND has({}, service))", Quote(name),
                           QuoteArray(with_label));
    }
    return KeptLabels(keeps);
  }

  void AddSums(Layer layer, Tier tier, std::string_view labels, RunWriter& out) const {
    const Split cells{.step = StepOf(tier), .spread = true};
    const bool with_stacks = layer == Layer::kStacks;
    const SampleRows sums{table_, Samples(fmt::format("NOT {} AND NOT {}", is_gauge_, IsLong()))};
    for (const Summed& summed : SumSamples(sums, kStorableTime, cells)) {
      out.AddSums(Literal(layer), Literal(tier), labels, with_stacks, summed);
    }
    const Pieces gauges = CutGauges({table_, Samples(is_gauge_)}, kStorableTime, cells);
    out.AddSums(Literal(layer), Literal(tier), labels, with_stacks,
                {gauges.block, WeightedSums(gauges), gauges.from},
                "sum(observations * (turn > 0))");
  }

  void AddWatched(RunWriter& out) const {
    out.AddSpans(Layer::kWatched, kAllLabels, "time + span",
                 fmt::format("{} WHERE {} AND kind = {}", table_, its_, Index(kWatched)));
  }

  void AddCoverage(RunWriter& out) const {
    const std::string covers =
        fmt::format("({} OR {} OR {})", is_gauge_, is_measure_, IsNotCaptured());
    out.AddSpans(
        Layer::kDetailedCoverage, kAllLabels,
        fmt::format("if({}, {}, time + span)", is_gauge_, kGaugeEnd),
        fmt::format("{} PREWHERE span > 0 OR {} WHERE {}", table_, is_gauge_, Samples(covers)));
  }

  void AddLongSamples(RunWriter& out) const {
    out.AddLongSamples(fmt::format("{} WHERE {}", table_,
                                   Samples(fmt::format("NOT {} AND {}", is_gauge_, IsLong()))));
  }

 private:
  static std::string IsLong() { return fmt::format("span > {}", Number(kMaxRolledSpan)); }
  std::string Samples(std::string_view condition) const {
    return fmt::format("{} AND kind = {} AND {}", its_, Index(kSample), condition);
  }

  const Schema& schema_;
  std::string table_;
  std::string its_;
  std::string is_gauge_;
  std::string is_measure_;
};

}  // namespace

Result<Run> RollUp(const Schema& schema, Run run, const std::stop_token& cancel) {
  ASSIGN_OR_RETURN(const auto types, schema.ReadTypes(cancel));
  Input input(schema, run, types);
  RETURN_IF_ERROR(input.ReadExtent(run, cancel));
  RETURN_IF_ERROR(input.ReadChecksum(run, cancel));
  ASSIGN_OR_RETURN(const std::string kept, input.ChooseLabels(run, cancel));

  RunWriter out(schema, run, cancel);
  input.AddWatched(out);
  input.AddSums(Layer::kStacks, Tier::kMinute, kept, out);
  out.AddSums(Literal(Layer::kTotals), "tier", kAllLabels, /*with_stacks=*/false,
              {"time", std::string(kValueSums), out.Own(Is(Layer::kStacks))}, "sum(carried)");
  out.AddTier(Tier::kHour);
  input.AddSums(Layer::kDetailedTotals, Tier::kHour, kAllLabels, out);
  out.AddTier(Tier::kDay);
  input.AddCoverage(out);
  out.AddSpans(Layer::kCoverage, kept, "time + span", out.Own(Is(Layer::kDetailedCoverage)));
  if (run.max_span > kMaxRolledSpan) input.AddLongSamples(out);
  return std::move(out).Write();
}

Result<Run> MergeRuns(const Schema& schema, std::span<const Run> chain, bool seal,
                      const std::stop_token& cancel) {
  Run run{.day = chain.front().day, .end_epoch = chain.back().end_epoch, .is_sealed = seal};
  std::set<std::string> left_out;
  for (const Run& part : chain) {
    run.batches += part.batches;
    run.checksum += part.checksum;
    run.extent = run.extent.Hull(part.extent);
    run.max_span = std::max(run.max_span, part.max_span);
    left_out.insert(part.left_out.begin(), part.left_out.end());
  }
  run.left_out.assign(left_out.begin(), left_out.end());
  const auto rows = [&](std::string_view condition) {
    return fmt::format("{} WHERE {} AND {}", schema.Table("sums"), OfRuns(chain), condition);
  };

  RunWriter out(schema, run, cancel);
  for (const Layer layer : {Layer::kWatched, Layer::kCoverage, Layer::kDetailedCoverage}) {
    if (seal && layer == Layer::kDetailedCoverage) continue;
    out.AddSpans(layer, kAllLabels, "time + span", rows(Is(layer)));
  }
  for (const Layer layer : {Layer::kStacks, Layer::kTotals, Layer::kDetailedTotals}) {
    if (seal && layer == Layer::kDetailedTotals) continue;
    out.AddSums(Literal(layer), "tier", kAllLabels, /*with_stacks=*/true,
                {"time", std::string(kValueSums), rows(Is(layer))}, "sum(carried)");
  }
  out.AddLongSamples(rows(Is(Layer::kLongSamples)));
  return std::move(out).Write();
}

Result<std::set<std::uint64_t>> IntactRuns(const Schema& schema, std::span<const Run> runs,
                                           const std::stop_token& cancel) {
  std::set<std::uint64_t> intact;
  if (runs.empty()) return intact;
  std::map<std::uint64_t, std::uint64_t> sums;
  RETURN_IF_ERROR(schema.connection().Select(
      fmt::format("SELECT run, sum({} + observations) FROM {} WHERE {} AND ({} OR {} OR {} AND {})"
                  " GROUP BY run",
                  kLowBits, schema.Table("sums"), OfRuns(runs), Is(Layer::kWatched),
                  Is(Layer::kLongSamples), Is(Layer::kStacks), Is(Tier::kDay)),
      {cancel}, [&](ByteReader& in) {
        std::uint64_t& sum = sums[in.Fixed<std::uint64_t>()];
        sum = in.Fixed<std::uint64_t>();
      }));
  for (const Run& run : runs) {
    if (sums.contains(run.id) && sums[run.id] == run.checksum) intact.insert(run.id);
  }
  return intact;
}

}  // namespace pilotlight::store::clickhouse
