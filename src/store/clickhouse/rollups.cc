#include "store/clickhouse/rollups.h"

#include <array>
#include <ranges>

#include "profile/labels.h"
#include "store/clickhouse/spread_sql.h"
#include "store/rollup_rule.h"
#include "store/tier_plan.h"

namespace pilotlight::store::clickhouse {
namespace {

using ByDay = std::map<std::uint32_t, std::uint64_t>;

// Part of the checksum, so that runs by another rule are made again. 0 and 1 counted a sum whole at
// its start.
constexpr int kRuleVersion = 2;
// A day with a longer batch is not rolled up: each of its samples would be a row for every hour.
constexpr Duration kMaxRolledUpSpan = 31 * 24h;

// Changes with every batch. Also when ClickHouse merges away a duplicate, which only costs a run.
Result<ByDay> Checksums(const Schema& schema, std::uint32_t first_day, std::string_view visible,
                        const std::stop_token& cancel) {
  ByDay checksums;
  RETURN_IF_ERROR(schema.connection().Select(
      fmt::format(
          "SELECT day, sum(cityHash64(batch_low, batch_high)) + {} FROM {}"
          " WHERE kind = {} AND day >= {} AND day < {}{} GROUP BY day HAVING max(span) <= {}",
          kRuleVersion, schema.Table("samples"), Index(kWatched), first_day,
          DayOf(schema.options().clock()), visible, Number(kMaxRolledUpSpan.count())),
      {cancel}, [&](ByteReader& in) {
        const auto day = in.Fixed<std::uint32_t>();
        checksums[day] = in.Fixed<std::uint64_t>();
      }));
  return checksums;
}

Result<ByDay> MatchingRuns(const Schema& schema, const ByDay& checksums,
                           const std::stop_token& cancel) {
  ByDay runs;
  if (checksums.empty()) return runs;
  RETURN_IF_ERROR(
      schema.connection().Select("SELECT day, run, checksum FROM " + schema.Table("rollup_runs"),
                                 {cancel}, [&](ByteReader& in) {
                                   const auto day = checksums.find(in.Fixed<std::uint32_t>());
                                   const auto run = in.Fixed<std::uint64_t>();
                                   const auto checksum = in.Fixed<std::uint64_t>();
                                   if (day != checksums.end() && checksum == day->second)
                                     runs[day->first] = run;
                                 }));
  return runs;
}

// Such as a request's id, with which a rollup would be no smaller than its samples.
Result<std::vector<std::string>> LabelsWithManyValues(const Schema& schema, std::uint32_t day,
                                                      const std::stop_token& cancel) {
  std::vector<std::string> names;
  RETURN_IF_ERROR(schema.connection().Select(
      fmt::format(
          "SELECT DISTINCT name FROM (SELECT name, service,"
          " label_values[indexOf(label_names, {})] AS host, intDiv(time, {}) AS window_number,"
          " uniq(value) AS count FROM {}"
          " ARRAY JOIN label_names AS name, label_values AS value"
          " WHERE kind = {} AND day = {} AND NOT has({}, name)"
          " GROUP BY name, service, host, window_number) WHERE count > {}",
          Quote(labels::kHost), Number(kLabelWindow.count()), schema.Table("samples"),
          Index(kSample), day, QuoteArray(kShortLivedLabels), kMaxLabelValues),
      {cancel}, [&](ByteReader& in) { names.emplace_back(in.String()); }));
  return names;
}

// The statements that fill each tier of a run with one type.
std::array<std::string, 3> RollUpStatements(const Schema& schema, std::uint32_t day,
                                            std::uint64_t run, const ProfileType& type,
                                            std::span<const std::string> left_out) {
  const std::string rollups = schema.Table("rollups");
  const std::string samples = schema.Table("samples");
  const std::string kept = KeptLabels(fmt::format("NOT has({}, name)", QuoteArray(left_out)));
  const std::string its = fmt::format("day = {} AND type = {}", day, Quote(type.name));
  const std::string its_samples = fmt::format("kind = {} AND {}", Index(kSample), its);
  const auto sums = [&](Tier tier, std::string_view cell, std::string_view values,
                        std::string_view from) {
    return fmt::format(
        "INSERT INTO {} SELECT toUInt32({}), toUInt64({}), toUInt8({}), type, service, {} AS cell,"
        " scale, {}, stack_low, stack_high, {} FROM {}"
        " GROUP BY type, service, cell, scale, kept_names, kept_values, stack_low, stack_high",
        rollups, day, run, Index(tier), cell, kept, values, from);
  };
  const Pieces hours =
      CutSpan(kSumEnd, "turn", kStorableTime, {.step = StepOf(Tier::kHour)}, /*at_blocks=*/true);
  return {
      sums(Tier::kHour, hours.block, SumsOfParts(hours),
           fmt::format("{0} FINAL ARRAY JOIN range(toUInt64(if({1}, {2}, 0))) AS turn WHERE {1}",
                       samples, its_samples, hours.count)),
      sums(Tier::kDay, BlockSql("time", kStorableTime, {.step = StepOf(Tier::kDay)}), kValueSums,
           fmt::format("{} FINAL WHERE run = {} AND tier = {} AND {}", rollups, run,
                       Index(Tier::kHour), its)),
      fmt::format(
          "INSERT INTO {} (day, run, tier, type, service, time, label_names, label_values, sum0)"
          " SELECT toUInt32({}), toUInt64({}), toUInt8({}), {}, service, covered_from, kept_names,"
          " kept_values, toUInt64(covered_to - covered_from)"
          " FROM (SELECT service, kept_names, kept_values, {} FROM (SELECT DISTINCT service, {},"
          " time AS span_start, time + span AS span_end FROM {} WHERE {} AND {})"
          " GROUP BY service, kept_names, kept_values)"
          " ARRAY JOIN starts AS covered_from, ends AS covered_to",
          rollups, day, run, kCoverageTier, Quote(type.name), kUnitedSpans, kept, samples,
          its_samples, CountsAsCoverage(type))};
}

Result<> RollUpDay(const Schema& schema, std::uint32_t day, std::uint64_t checksum,
                   std::span<const ProfileType> types, const std::stop_token& cancel) {
  const Connection& node = schema.connection();
  const std::uint64_t run = RandomId().low;
  ASSIGN_OR_RETURN(std::vector<std::string> left_out, LabelsWithManyValues(schema, day, cancel));
  if (!left_out.empty()) {
    RETURN_IF_ERROR(node.Run(
        fmt::format("INSERT INTO {} (day, run, label_names) SELECT toUInt32({}), toUInt64({}), {}",
                    schema.Table("rollups"), day, run, QuoteArray(left_out)),
        cancel));
  }
  left_out.insert(left_out.end(), kShortLivedLabels.begin(), kShortLivedLabels.end());
  for (const ProfileType& type : types) {
    if (type.aggregation == Aggregation::kGauge) continue;
    for (const std::string& sql : RollUpStatements(schema, day, run, type, left_out)) {
      RETURN_IF_ERROR(node.Run(sql, cancel));
    }
  }
  ByteWriter row;
  row.Fixed(day);
  row.Fixed(run);
  row.Fixed(checksum);
  return node.Insert(schema.Table("rollup_runs"), row.Take());
}

}  // namespace

// Captured waits have countless spans, and the capture's measures say when it ran.
std::string CountsAsCoverage(const ProfileType& type) {
  if (type.is_measure()) return "span > 0";
  return fmt::format("span > 0 AND label_values[indexOf(label_names, {})] != 'capture'",
                     Quote(labels::kSource));
}

std::string KeptLabels(std::string_view condition) {
  return fmt::format(
      "arrayFilter(name -> {0}, label_names) AS kept_names,"
      " arrayFilter((value, name) -> {0}, label_values, label_names) AS kept_values",
      condition);
}

Result<ByDay> CurrentRuns(const Schema& schema, std::uint32_t first_day,
                          std::span<const std::string> labels, std::string_view visible,
                          const std::stop_token& cancel) {
  if (first_day >= DayOf(schema.options().clock())) return {};
  ASSIGN_OR_RETURN(const ByDay checksums, Checksums(schema, first_day, visible, cancel));
  ASSIGN_OR_RETURN(ByDay runs, MatchingRuns(schema, checksums, cancel));
  if (runs.empty() || labels.empty()) return runs;
  RETURN_IF_ERROR(schema.connection().Select(
      fmt::format("SELECT day FROM {} WHERE run IN {} AND tier = 0"
                  " AND arrayExists(name -> has({}, name), label_names)",
                  schema.Table("rollups"), NumberList(std::views::values(runs)),
                  QuoteArray(labels)),
      {cancel}, [&](ByteReader& in) { runs.erase(in.Fixed<std::uint32_t>()); }));
  return runs;
}

Result<> RollUpDays(const Schema& schema, Time horizon, const std::stop_token& cancel) {
  ASSIGN_OR_RETURN(const ByDay checksums, Checksums(schema, DayOf(horizon), "", cancel));
  ASSIGN_OR_RETURN(const ByDay runs, MatchingRuns(schema, checksums, cancel));
  ASSIGN_OR_RETURN(const auto types, schema.ReadTypes(cancel));
  for (const auto& [day, checksum] : checksums) {
    if (!runs.contains(day)) RETURN_IF_ERROR(RollUpDay(schema, day, checksum, types, cancel));
  }
  return {};
}

}  // namespace pilotlight::store::clickhouse
