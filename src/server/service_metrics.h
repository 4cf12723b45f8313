#pragma once

// What /metrics says of the profiled services, for alerts.

#include <array>
#include <deque>
#include <map>
#include <span>
#include <string>

#include "profile/batch.h"
#include "reports/findings/findings.h"

namespace pilotlight {

// Each service's stored CPU time, waits and allocations.
class ServiceTotals {
 public:
  static constexpr std::size_t kMaxServices = 1000;  // The rest are "[other]".

  void Count(const Batch& batch, Time now);
  void Format(std::string& text) const;

 private:
  struct Totals {
    std::array<double, 3> sums{};
    Time last_seen;
  };

  Totals& Of(const ServiceId& service, Time now);

  std::map<std::string, Totals, std::less<>> services_;  // By their labels, as printed.
  std::deque<Hash128> latest_ids_;  // A store takes a batch that is sent again, and ignores it.
};

// `standing` has the costliest first.
std::string FormatFindingMetrics(std::span<const Finding> standing);

}  // namespace pilotlight
