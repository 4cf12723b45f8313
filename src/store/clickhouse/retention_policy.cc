#include "store/clickhouse/retention_policy.h"

#include <set>

#include "base/text.h"
#include "store/admission.h"
#include "store/clickhouse/dictionary.h"

namespace pilotlight::store::clickhouse {
namespace {

constexpr const char* kRetentionSetting = "retention";  // In nanoseconds.
constexpr const char* kClockSetting = "expiry_clock";

std::optional<Duration> StoredRetention(Schema::Settings& settings) {
  const auto nanos = ParseNumber<std::int64_t>(settings[kRetentionSetting].value);
  return nanos ? std::optional(Duration(*nanos)) : std::nullopt;
}

Time StartOf(std::uint32_t day) { return Time(day * 24h); }

}  // namespace

Result<> RetentionPolicy::ReadDatabaseTime(const std::stop_token& cancel) {
  return schema_.connection().Select("SELECT toUInt32(now())", {cancel}, [this](ByteReader& in) {
    database_time_ = Time(std::chrono::seconds(in.Fixed<std::uint32_t>()));
  });
}

ExpiryClock RetentionPolicy::DatabaseClock() const {
  return {[this] { return database_time_.load(); }, Uptime};
}

Time RetentionPolicy::Horizon(Duration retention) {
  return std::min(clock_.Horizon(retention), DatabaseClock().Horizon(retention));
}

Result<> RetentionPolicy::Open() {
  RETURN_IF_ERROR(ReadDatabaseTime({}));
  ASSIGN_OR_RETURN(Schema::Settings settings, schema_.ReadSettings({}));
  const std::optional<Duration> stored = StoredRetention(settings);
  const std::string& saved_clock = settings[kClockSetting].value;
  std::optional<Time> newest;
  if (!stored || saved_clock.empty()) {
    RETURN_IF_ERROR(
        schema_.connection().Select(fmt::format("SELECT max(time + span) FROM {} WHERE kind = {}",
                                                schema_.Table("samples"), Index(kWatched)),
                                    {}, [&](ByteReader& in) {
                                      if (const auto end = in.Fixed<std::int64_t>(); end != 0)
                                        newest = TimeFromNanos(end);
                                    }));
  }
  clock_.Restore(saved_clock, newest);
  retention_ = ChooseRetention("--retention", schema_.options().retention, stored,
                               kDefaultRetention, newest.has_value());
  if (stored != retention_.load()) RETURN_IF_ERROR(StoreRetention());
  return schema_.WriteSetting(kClockSetting, clock_.Save());
}

Result<> RetentionPolicy::StoreRetention() const {
  if (retention_.load() == kForever) return {};
  return schema_.WriteSetting(kRetentionSetting, std::to_string(retention_.load().count()));
}

Result<> RetentionPolicy::Refresh(const std::stop_token& cancel) {
  RETURN_IF_ERROR(ReadDatabaseTime(cancel));
  ASSIGN_OR_RETURN(Schema::Settings settings, schema_.ReadSettings(cancel));
  const std::optional<Duration> stored = StoredRetention(settings);
  if (!stored) return StoreRetention();
  retention_ = *stored;
  return {};
}

Result<> RetentionPolicy::CheckAge(const Batch& batch, TimeRange extent) {
  if (store::CheckAge(batch, extent, clock_, retention_)) return {};
  // A refusal is final. Another server may just have made the retention longer, or ours be the
  // wrong clock.
  RETURN_IF_ERROR(Refresh({}));
  ExpiryClock database_clock = DatabaseClock();
  if (store::CheckAge(batch, extent, database_clock, retention_)) return {};
  return store::CheckAge(batch, extent, clock_, retention_);
}

// Names are filed under the day on which they came. Those still in use move to today.
Result<> RetentionPolicy::RefileNames(std::uint32_t first_kept,
                                      const std::stop_token& cancel) const {
  const std::string names = schema_.Table("names");
  std::set<std::string, std::less<>> due;
  RETURN_IF_ERROR(schema_.connection().Select(
      fmt::format("SELECT DISTINCT file_id FROM {} WHERE day < {}", names, first_kept), {cancel},
      [&](ByteReader& in) { due.emplace(in.String()); }));
  if (due.empty()) return {};
  ASSIGN_OR_RETURN(std::vector<std::string> in_use, FileIdsInUse(schema_, first_kept, cancel));
  std::erase_if(in_use, [&](const std::string& id) { return !due.contains(id); });
  if (in_use.empty()) return {};
  return schema_.connection().Run(
      fmt::format("INSERT INTO {0} SELECT toUInt32({1}), file_id, added, data FROM {0}"
                  " WHERE day < {2} AND has({3}, file_id)",
                  names, std::max(DayOf(clock_.Now()), first_kept), first_kept, QuoteArray(in_use)),
      cancel);
}

Result<> RetentionPolicy::DropExpiredDays(const std::stop_token& cancel) {
  RETURN_IF_ERROR(Refresh(cancel));
  RETURN_IF_ERROR(schema_.WriteSetting(kClockSetting, clock_.Save()));
  const Duration retention = retention_;
  const std::uint32_t first_kept = DayOf(Horizon(retention));
  // Each table goes before those that it refers to, so a failure leaves nothing dangling.
  for (const std::string_view table :
       {"rollup_runs", "rollups", "samples", "dictionary", "names"}) {
    if (table == "names") RETURN_IF_ERROR(RefileNames(first_kept, cancel));
    std::set<std::uint32_t> days;
    RETURN_IF_ERROR(schema_.connection().Select(
        fmt::format("SELECT DISTINCT day FROM {} WHERE day < {}", schema_.Table(table), first_kept),
        {cancel}, [&](ByteReader& in) { days.insert(in.Fixed<std::uint32_t>()); }));
    for (const std::uint32_t day : days) {
      RETURN_IF_ERROR(schema_.DropDay(table, day, cancel));
      if (table != "samples") continue;
      LogExpired("history", {StartOf(day), StartOf(day + 1)}, "--retention", retention);
    }
  }
  return {};
}

}  // namespace pilotlight::store::clickhouse
