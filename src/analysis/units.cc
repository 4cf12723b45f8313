#include "analysis/units.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/time.h"

namespace pilotlight {
namespace {

std::string FormatChangeAs(double change, bool as_times) {
  if (!std::isfinite(change)) return "-";
  if (as_times) return FormatNumber(1 + change) + "×";
  return fmt::format("{:+.{}f}%", change * 100, std::abs(change) < 0.9995 ? 1 : 0);
}

}  // namespace

std::string FormatNumber(double number) {
  if (!std::isfinite(number)) return "-";
  if (number < 0) return "-" + FormatNumber(-number);
  if (number >= 1e18 || number < 99.95) return fmt::format("{:.3g}", number);
  return FormatCount(std::llround(number));
}

std::string FormatAmount(double amount, std::string_view unit) {
  if (!std::isfinite(amount)) return "-";
  if (unit == "bytes") return FormatBytes(amount);
  const double nanos = amount * (unit == "nanoseconds"    ? 1
                                 : unit == "microseconds" ? 1e3
                                 : unit == "milliseconds" ? 1e6
                                 : unit == "seconds"      ? 1e9
                                                          : kUnknown);
  if (std::isnan(nanos)) return FormatNumber(amount);
  // A fleet's waiting can be longer than a Duration holds.
  if (std::abs(nanos) > 9e18) return FormatNumber(nanos / 86400e9) + "d";
  return FormatDuration(Duration(std::llround(nanos)));
}

std::string FormatSum(Int128 sum, const ProfileType& type) {
  return FormatAmount(InUnit(sum, type), type.unit);
}

std::string FormatShare(double share) {
  if (!std::isfinite(share)) return "-";
  if (share == 0 || share == 1) return fmt::format("{:.0f}%", share * 100);
  if (share > 0 && share < 0.00005) return "<0.01%";
  if (share > 0 && share < 0.00995) return fmt::format("{:.2f}%", share * 100);
  return fmt::format("{:.1f}%", share < 1 ? std::min(share * 100, 99.9) : share * 100);
}

std::string FormatShareRange(const Estimate& share) {
  if (!share.has_interval()) return "-";
  const int decimals = share.value < 0.00995 ? 2 : 1;
  const auto percent = [decimals](double end) {
    // As FormatShare does, so that the range holds its estimate.
    const double shown = end < 1 ? std::min(end * 100, 99.9) : 100;
    return fmt::format("{:.{}f}", shown, end == 0 || end == 1 ? 0 : decimals);
  };
  return fmt::format("{}–{}%", percent(share.low), percent(share.high));
}

std::string FormatChange(double change) { return FormatChangeAs(change, change >= 1); }

std::string FormatChangeRange(const Estimate& change) {
  if (!change.has_interval()) return "-";
  const bool as_times = change.value >= 1;
  return fmt::format("{} to {}", FormatChangeAs(change.low, as_times),
                     FormatChangeAs(change.high, as_times));
}

}  // namespace pilotlight
