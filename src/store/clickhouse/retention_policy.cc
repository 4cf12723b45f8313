#include "store/clickhouse/retention_policy.h"

#include <set>

#include "base/text.h"
#include "store/admission.h"
#include "store/clickhouse/dictionary.h"

namespace pilotlight::store::clickhouse {
namespace {

constexpr const char* kRetentionSetting = "retention";  // In nanoseconds, as is the next.
constexpr const char* kRawRetentionSetting = "raw_retention";
constexpr const char* kClockSetting = "expiry_clock";

std::optional<Duration> Stored(Schema::Settings& settings, const char* name) {
  const auto nanos = ParseNumber<std::int64_t>(settings[name].value);
  return nanos ? std::optional(Duration(*nanos)) : std::nullopt;
}

}  // namespace

Result<> RetentionPolicy::ReadDatabaseTime(const std::stop_token& cancel) {
  ASSIGN_OR_RETURN(database_time_, schema_.ReadClock(cancel));
  return {};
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
  const std::optional<Duration> stored = Stored(settings, kRetentionSetting);
  const std::optional<Duration> stored_raw = Stored(settings, kRawRetentionSetting);
  const std::string& saved_clock = settings[kClockSetting].value;
  std::optional<Time> newest;
  if (!stored || !stored_raw || saved_clock.empty()) {
    for (const std::string& sql :
         {fmt::format("SELECT max(time + span) FROM {} WHERE kind = {}", schema_.Table("samples"),
                      Index(kWatched)),
          fmt::format("SELECT max(end_time) FROM {} WHERE sealed", schema_.Table("runs"))}) {
      RETURN_IF_ERROR(schema_.connection().Select(sql, {}, [&](ByteReader& in) {
        if (const Time end = ReadTime(in); end != Time())
          newest = std::max(newest.value_or(end), end);
      }));
    }
  }
  clock_.Restore(saved_clock, newest);
  retention_ = ChooseRetention("--retention", schema_.options().retention, stored,
                               kDefaultRetention, newest.has_value());
  raw_retention_ = ChooseRetention("--raw-retention", schema_.options().raw_retention, stored_raw,
                                   kDefaultRawRetention, newest.has_value());
  RETURN_IF_ERROR(Store(kRetentionSetting, stored, retention_));
  RETURN_IF_ERROR(Store(kRawRetentionSetting, stored_raw, raw_retention_));
  return schema_.WriteSetting(kClockSetting, clock_.Save());
}

Result<> RetentionPolicy::Store(const char* name, std::optional<Duration> stored,
                                Duration limit) const {
  if (limit == stored.value_or(kForever)) return {};
  return schema_.WriteSetting(name, std::to_string(limit.count()));
}

Result<> RetentionPolicy::Refresh(const std::stop_token& cancel) {
  RETURN_IF_ERROR(ReadDatabaseTime(cancel));
  ASSIGN_OR_RETURN(Schema::Settings settings, schema_.ReadSettings(cancel));
  for (const auto& [name, limit] : {std::pair(kRetentionSetting, &retention_),
                                    std::pair(kRawRetentionSetting, &raw_retention_)}) {
    const std::optional<Duration> stored = Stored(settings, name);
    if (stored) *limit = *stored;
    RETURN_IF_ERROR(Store(name, stored, *limit));
  }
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
  return schema_.connection().InsertSelected(
      names,
      fmt::format("SELECT toUInt32({1}), file_id, added, data FROM {0}"
                  " WHERE day < {2} AND has({3}, file_id)",
                  names, std::max(DayOf(clock_.Now()), first_kept), first_kept, QuoteArray(in_use)),
      cancel);
}

Result<> RetentionPolicy::DropExpiredDays(const std::stop_token& cancel) {
  RETURN_IF_ERROR(Refresh(cancel));
  RETURN_IF_ERROR(schema_.WriteSetting(kClockSetting, clock_.Save()));
  const Duration retention = retention_;
  const std::uint32_t first_kept = DayOf(Horizon(retention));
  // Each table goes before those that it refers to, so a failure leaves nothing dangling. The
  // compactor deletes the runs' rows.
  for (const std::string_view table : {"runs", "samples", "dictionary", "names"}) {
    if (table == "names") RETURN_IF_ERROR(RefileNames(first_kept, cancel));
    std::set<std::uint32_t> days;
    RETURN_IF_ERROR(schema_.connection().Select(
        fmt::format("SELECT DISTINCT day FROM {} WHERE day < {}", schema_.Table(table), first_kept),
        {cancel}, [&](ByteReader& in) { days.insert(in.Fixed<std::uint32_t>()); }));
    for (const std::uint32_t day : days) {
      RETURN_IF_ERROR(schema_.DropPartition(table, "day", std::to_string(day), cancel));
      if (table != "samples") continue;
      LogExpired("history", {StartOf(day), StartOf(day + 1)}, "--retention", retention);
    }
  }
  return {};
}

}  // namespace pilotlight::store::clickhouse
