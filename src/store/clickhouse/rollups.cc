#include "store/clickhouse/rollups.h"

#include "store/tier_plan.h"

namespace pilotlight::store::clickhouse {
namespace {

using ByDay = std::map<std::uint32_t, std::uint64_t>;

// Changes with every batch. Also when ClickHouse merges away a duplicate, which only costs a run.
Result<ByDay> Checksums(const Schema& schema, std::uint32_t first_day,
                        const std::stop_token& cancel) {
  ByDay checksums;
  RETURN_IF_ERROR(schema.connection().Select(
      fmt::format("SELECT day, sum(cityHash64(batch_low, batch_high)) FROM {}"
                  " WHERE kind = {} AND day >= {} AND day < {} GROUP BY day",
                  schema.Table("samples"), Index(kWatched), first_day,
                  DayOf(schema.options().clock())),
      cancel, [&](ByteReader& in) {
        const auto day = in.Fixed<std::uint32_t>();
        checksums[day] = in.Fixed<std::uint64_t>();
      }));
  return checksums;
}

Result<ByDay> MatchingRuns(const Schema& schema, const ByDay& checksums,
                           const std::stop_token& cancel) {
  ByDay runs;
  if (checksums.empty()) return runs;
  RETURN_IF_ERROR(schema.connection().Select(
      "SELECT day, run, checksum FROM " + schema.Table("rollup_runs"), cancel, [&](ByteReader& in) {
        const auto day = checksums.find(in.Fixed<std::uint32_t>());
        const auto run = in.Fixed<std::uint64_t>();
        const auto checksum = in.Fixed<std::uint64_t>();
        if (day != checksums.end() && day->second == checksum) runs[day->first] = run;
      }));
  return runs;
}

// `from` is a table and a condition that leave one type.
std::string RollUpStatement(const Schema& schema, std::uint32_t day, std::uint64_t run, Tier tier,
                            std::string_view from) {
  return fmt::format(
      "INSERT INTO {} SELECT toUInt32({}), toUInt64({}), toUInt8({}), type, service,"
      " time - time % {} AS cell, scale, {}, stack_low, stack_high, {} FROM {}"
      " GROUP BY type, service, cell, scale, kept_names, kept_values, stack_low, stack_high",
      schema.Table("rollups"), day, run, Index(tier), Number(StepOf(tier).count()),
      KeptLabels(fmt::format("NOT has({}, name)", QuoteArray(kShortLivedLabels))), kValueSums,
      from);
}

}  // namespace

std::string KeptLabels(std::string_view condition) {
  return fmt::format(
      "arrayFilter(name -> {0}, label_names) AS kept_names,"
      " arrayFilter((value, name) -> {0}, label_values, label_names) AS kept_values",
      condition);
}

Result<ByDay> CurrentRuns(const Schema& schema, std::uint32_t first_day,
                          const std::stop_token& cancel) {
  if (first_day >= DayOf(schema.options().clock())) return {};
  ASSIGN_OR_RETURN(const ByDay checksums, Checksums(schema, first_day, cancel));
  return MatchingRuns(schema, checksums, cancel);
}

Result<> RollUpDays(const Schema& schema, const std::stop_token& cancel) {
  ASSIGN_OR_RETURN(const ByDay checksums, Checksums(schema, DayOf(schema.horizon()), cancel));
  ASSIGN_OR_RETURN(const ByDay runs, MatchingRuns(schema, checksums, cancel));
  ASSIGN_OR_RETURN(const auto types, schema.ReadTypes(cancel));
  const Connection& node = schema.connection();
  for (const auto& [day, checksum] : checksums) {
    if (runs.contains(day)) continue;
    const std::uint64_t run = RandomId().low;
    for (const ProfileType& type : types) {
      if (type.aggregation == Aggregation::kGauge) continue;
      const std::string its = fmt::format("day = {} AND type = {}", day, Quote(type.name));
      const std::string samples = fmt::format("{} FINAL WHERE kind = {} AND {}",
                                              schema.Table("samples"), Index(kSample), its);
      const std::string hours = fmt::format("{} FINAL WHERE run = {} AND tier = {} AND {}",
                                            schema.Table("rollups"), run, Index(Tier::kHour), its);
      RETURN_IF_ERROR(node.Run(RollUpStatement(schema, day, run, Tier::kHour, samples), cancel));
      RETURN_IF_ERROR(node.Run(RollUpStatement(schema, day, run, Tier::kDay, hours), cancel));
    }
    ByteWriter row;
    row.Fixed(day);
    row.Fixed(run);
    row.Fixed(checksum);
    RETURN_IF_ERROR(node.Insert(schema.Table("rollup_runs"), row.Take()));
  }
  return {};
}

}  // namespace pilotlight::store::clickhouse
