#include "store/clickhouse/rollups.h"

#include <ranges>

#include "profile/labels.h"
#include "store/rollup_rule.h"
#include "store/tier_plan.h"

namespace pilotlight::store::clickhouse {
namespace {

using ByDay = std::map<std::uint32_t, std::uint64_t>;

// Changes with every batch. Also when ClickHouse merges away a duplicate, which only costs a run.
Result<ByDay> Checksums(const Schema& schema, std::uint32_t first_day, std::string_view visible,
                        const std::stop_token& cancel) {
  ByDay checksums;
  RETURN_IF_ERROR(schema.connection().Select(
      fmt::format("SELECT day, sum(cityHash64(batch_low, batch_high)) FROM {}"
                  " WHERE kind = {} AND day >= {} AND day < {}{} GROUP BY day",
                  schema.Table("samples"), Index(kWatched), first_day,
                  DayOf(schema.options().clock()), visible),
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

// `from` is a table and a condition that leave one type.
std::string RollUpStatement(const Schema& schema, std::uint32_t day, std::uint64_t run, Tier tier,
                            std::span<const std::string> left_out, std::string_view from) {
  return fmt::format(
      "INSERT INTO {} SELECT toUInt32({}), toUInt64({}), toUInt8({}), type, service,"
      " time - time % {} AS cell, scale, {}, stack_low, stack_high, {} FROM {}"
      " GROUP BY type, service, cell, scale, kept_names, kept_values, stack_low, stack_high",
      schema.Table("rollups"), day, run, Index(tier), Number(StepOf(tier).count()),
      KeptLabels(fmt::format("NOT has({}, name)", QuoteArray(left_out))), kValueSums, from);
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
  const auto roll_up = [&](Tier tier, std::string_view from) {
    return node.Run(RollUpStatement(schema, day, run, tier, left_out, from), cancel);
  };
  for (const ProfileType& type : types) {
    if (type.aggregation == Aggregation::kGauge) continue;
    const std::string its = fmt::format("day = {} AND type = {}", day, Quote(type.name));
    const std::string samples = fmt::format("{} FINAL WHERE kind = {} AND {}",
                                            schema.Table("samples"), Index(kSample), its);
    const std::string hours = fmt::format("{} FINAL WHERE run = {} AND tier = {} AND {}",
                                          schema.Table("rollups"), run, Index(Tier::kHour), its);
    RETURN_IF_ERROR(roll_up(Tier::kHour, samples));
    RETURN_IF_ERROR(roll_up(Tier::kDay, hours));
  }
  ByteWriter row;
  row.Fixed(day);
  row.Fixed(run);
  row.Fixed(checksum);
  return node.Insert(schema.Table("rollup_runs"), row.Take());
}

}  // namespace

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
