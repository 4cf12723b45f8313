#include "base/time.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <optional>

#include "base/text.h"

namespace pilotlight {
namespace {

struct Unit {
  std::string_view name;
  Duration length;
};
constexpr std::array<Unit, 9> kUnits{{{"w", 168h},
                                      {"d", 24h},
                                      {"h", 1h},
                                      {"m", 1min},
                                      {"s", 1s},
                                      {"ms", 1ms},
                                      {"µs", 1us},
                                      {"us", 1us},
                                      {"ns", 1ns}}};
constexpr std::string_view kNumberCharacters = "0123456789.";
// Keeps every sum of a time and a duration inside 64 bits of nanoseconds.
constexpr Duration kMaxDuration = 24h * 365 * 200;
constexpr Duration kMaxTime = 24h * 365 * 290;

std::optional<Duration> Scale(std::string_view digits, Duration unit, Duration max) {
  const std::size_t point = std::min(digits.find('.'), digits.size());
  const auto whole = point == 0 && digits.size() > 1
                         ? std::optional<std::int64_t>(0)
                         : ParseNumber<std::int64_t>(digits.substr(0, point));
  const auto fraction = ParseNumber<double>(fmt::format("0{}", digits.substr(point)));
  if (!whole || !fraction || *whole < 0 || *whole > max / unit) return std::nullopt;
  return unit * *whole + Duration(std::llround(*fraction * unit.count()));
}

std::string_view TakePrefix(std::string_view& text, std::size_t length) {
  const std::string_view prefix = text.substr(0, length);
  text.remove_prefix(prefix.size());
  return prefix;
}

}  // namespace

Result<Duration> ParseDuration(std::string_view text) {
  const auto refuse = [text] {
    return Fail(ErrorCode::kUsage, "'{}' is not a duration; write it like 30s, 15m, 2h or 90d",
                text);
  };
  if (text == "0") return Duration::zero();
  if (text.empty()) return refuse();
  Duration total{};
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view digits = TakePrefix(rest, rest.find_first_not_of(kNumberCharacters));
    const std::string_view name = TakePrefix(rest, rest.find_first_of(kNumberCharacters));
    const auto* unit = std::ranges::find(kUnits, name, &Unit::name);
    if (unit == kUnits.end()) return refuse();
    const auto part = Scale(digits, unit->length, kMaxDuration - total);
    if (!part) return refuse();
    total += *part;
  }
  return total;
}

std::string FormatDuration(Duration span) {
  if (span < Duration::zero()) return "-" + FormatDuration(-span);
  if (span == Duration::zero()) return "0s";
  const auto* unit = std::find_if(kUnits.begin() + 1, kUnits.end(),
                                  [span](const Unit& each) { return span >= each.length; });
  if (unit->length <= 1s) {
    const double count = static_cast<double>(span.count()) / unit->length.count();
    return count >= 100 ? fmt::format("{:.0f}{}", count, unit->name)
                        : fmt::format("{:.3g}{}", count, unit->name);
  }
  const Unit& smaller = *std::next(unit);
  const std::int64_t parts = (span + smaller.length / 2) / smaller.length;
  const std::int64_t per_unit = unit->length / smaller.length;
  std::string text = fmt::format("{}{}", parts / per_unit, unit->name);
  if (parts % per_unit != 0) text += fmt::format("{}{}", parts % per_unit, smaller.name);
  return text;
}

Result<Time> ParseRfc3339(std::string_view text) {
  const auto refuse = [text] {
    return Fail(ErrorCode::kUsage, "'{}' is not a time; write it like 2026-03-01T12:00:00Z", text);
  };
  std::string spelled(text);
  if (spelled.size() > 10 && (spelled[10] == 't' || spelled[10] == ' ')) spelled[10] = 'T';
  if (spelled.ends_with('z')) spelled.back() = 'Z';
  std::tm parts{};
  const char* after = strptime(spelled.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (after == nullptr) return refuse();
  std::string_view rest = after;
  const std::string_view decimals = TakePrefix(rest, rest.find_first_not_of(kNumberCharacters));
  const auto fraction = Scale(fmt::format("0{}", decimals), 1s, 0s);
  const char* end = strptime(after + decimals.size(), "%z", &parts);
  const int year = parts.tm_year + 1900;
  const auto date = std::chrono::year(year) / (parts.tm_mon + 1) / parts.tm_mday;
  if (!fraction || end != spelled.data() + spelled.size() || !date.ok() || year < 1700 ||
      year > 2260) {
    return refuse();
  }
  const Duration offset = 1s * parts.tm_gmtoff;  // timegm resets it.
  return Time(1s * timegm(&parts)) + *fraction - offset;
}

std::string FormatRfc3339(Time time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  const std::int64_t nanos = (ToNanos(time) % 1'000'000'000 + 1'000'000'000) % 1'000'000'000;
  std::string decimals = fmt::format(".{:09}", nanos);
  decimals.erase(nanos == 0 ? 0 : decimals.find_last_not_of('0') + 1);
  return fmt::format("{:%FT%T}{}Z", fmt::gmtime(seconds), decimals);
}

Result<TimeSpec> TimeSpec::Parse(std::string_view text) {
  if (text == "now") return TimeSpec{Anchor::kNow};
  if (const auto seconds = Scale(text, 1s, kMaxTime)) return TimeSpec{Anchor::kEpoch, *seconds};
  if (const auto time = ParseRfc3339(text)) {
    return TimeSpec{Anchor::kEpoch, time->time_since_epoch()};
  }
  const bool after_start = text.starts_with('+');
  if (const auto span = ParseDuration(text.substr(after_start ? 1 : 0))) {
    return after_start ? TimeSpec{Anchor::kDataStart, *span} : TimeSpec{Anchor::kNow, -*span};
  }
  return Fail(ErrorCode::kUsage,
              "'{}' is not a time; write 15m for that long ago, +15s for after the data's start, "
              "2026-03-01T12:00:00Z, or Unix seconds",
              text);
}

Time TimeSpec::Resolve(Time now, Time data_start) const {
  if (anchor == Anchor::kEpoch) return Time(offset);
  if (anchor == Anchor::kNow) return now + offset;
  return data_start > Time::max() - offset ? Time::max() : data_start + offset;
}

}  // namespace pilotlight
