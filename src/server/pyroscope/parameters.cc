#include "server/pyroscope/parameters.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/int128.h"
#include "base/text.h"

namespace pilotlight::pyroscope {
namespace {

constexpr std::string_view kDigits = "0123456789";

// By the start of their names; the first that fits counts.
constexpr auto kUnits = std::to_array<std::pair<std::string_view, Duration>>({{"s", 1s},
                                                                              {"mon", 30 * 24h},
                                                                              {"M", 30 * 24h},
                                                                              {"m", 1min},
                                                                              {"h", 1h},
                                                                              {"d", 24h},
                                                                              {"w", 7 * 24h},
                                                                              {"y", 365 * 24h}});

std::string_view TakeFront(std::string_view& text, std::size_t size) {
  const std::string_view front = text.substr(0, size);
  text.remove_prefix(front.size());
  return front;
}

// "-1h30m"
std::optional<Int128> OffsetNanos(std::string_view text) {
  const int sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  Int128 nanos = 0;
  while (!text.empty()) {
    const auto count = ParseNumber<std::uint32_t>(TakeFront(text, text.find_first_not_of(kDigits)));
    const std::string_view name = TakeFront(text, text.find_first_of(kDigits));
    const auto* unit = std::ranges::find_if(
        kUnits, [name](const auto& known) { return name.starts_with(known.first); });
    if (!count || unit == kUnits.end() || name == "ms") return std::nullopt;
    nanos += Int128{*count} * unit->second.count();
  }
  return sign * nanos;
}

std::optional<Int128> UnixNanos(std::string_view text, Time now) {
  if (text.starts_with("now")) {
    const auto offset = OffsetNanos(text.substr(3));
    return offset ? std::optional(ToNanos(now) + *offset) : std::nullopt;
  }
  const auto number = ParseNumber<std::uint64_t>(text);
  if (!number) return std::nullopt;
  if (text.size() == 8) {
    const auto date = ParseRfc3339(
        fmt::format("{}-{}-{}T00:00:00Z", text.substr(0, 4), text.substr(4, 2), text.substr(6)));
    if (date) return ToNanos(*date);
  }
  const Duration unit = text.size() == 19   ? 1ns
                        : text.size() == 16 ? 1us
                        : text.size() == 13 ? 1ms
                                            : 1s;
  return Int128{*number} * unit.count();
}

}  // namespace

Result<AppName> AppName::Parse(std::string_view text) {
  std::string_view rest = Trim(text);
  const bool braces = rest.contains('{');
  AppName app{std::string(Trim(TakeUntil(rest, '{')))};
  bool valid = !app.name.empty() && !app.name.contains('}') && (!braces || rest.ends_with('}'));
  for (std::string_view pair : SplitText(rest.substr(0, rest.size() - 1), ',')) {
    if (Trim(pair).empty()) continue;
    valid = valid && pair.contains('=');
    const std::string_view key = Trim(TakeUntil(pair, '='));
    valid = valid && !key.empty();
    app.labels[std::string(key)] = Trim(pair);
  }
  if (valid) return app;
  return Fail(ErrorCode::kUsage, "the name '{}' is not valid; write app, or app{{key=value,...}}",
              text);
}

Result<Time> ParseTime(std::string_view text, Time now) {
  std::string bare(text);
  std::erase_if(bare, [](char letter) { return letter == ' ' || letter == ',' || letter == '_'; });
  // Half the range, so that a span can be added.
  constexpr std::int64_t kLatest = INT64_MAX / 2;
  const auto nanos = UnixNanos(bare, now);
  if (nanos && *nanos >= 0 && *nanos <= kLatest) {
    return TimeFromNanos(static_cast<std::int64_t>(*nanos));
  }
  return Fail(ErrorCode::kUsage, "'{}' is not a time; give Unix seconds, or write as in now-1h",
              text);
}

}  // namespace pilotlight::pyroscope
