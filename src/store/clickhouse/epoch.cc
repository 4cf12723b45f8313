#include "store/clickhouse/epoch.h"

#include "base/text.h"

namespace pilotlight::store::clickhouse {
namespace {

constexpr const char* kEpochSetting = "epoch";  // Its number, a space, and its start in seconds.

}  // namespace

Result<Epoch> CurrentEpoch(const Schema& schema, const std::stop_token& cancel) {
  ASSIGN_OR_RETURN(Schema::Settings settings, schema.ReadSettings(cancel));
  const std::string_view text = settings[kEpochSetting].value;
  const std::size_t space = text.find(' ');
  const auto number = ParseNumber<std::uint32_t>(text.substr(0, space));
  const auto start = ParseNumber<std::uint32_t>(text.substr(space + 1));
  if (!number || !start) return StartEpochAfter(schema, {}, cancel);
  return Epoch{*number, Time(std::chrono::seconds(*start))};
}

// Numbers follow the clock, so that they still rise if the setting is lost.
Result<Epoch> StartEpochAfter(const Schema& schema, Epoch last, const std::stop_token& cancel) {
  ASSIGN_OR_RETURN(const Time now, schema.ReadClock(cancel));
  const Epoch next{std::max<std::uint32_t>(last.number + 1, now.time_since_epoch() / kEpochLength),
                   now};
  RETURN_IF_ERROR(schema.WriteSetting(
      kEpochSetting, fmt::format("{} {}", next.number, now.time_since_epoch() / 1s)));
  return next;
}

}  // namespace pilotlight::store::clickhouse
