#include "reports/findings/ranking.h"

#include <algorithm>

namespace pilotlight {
namespace {

using Kind = Finding::Kind;

// Rough rates of exchange. They only order the list.
constexpr double kAllocatedPerCore = 1 << 30;  // Bytes a second.
constexpr double kDiskPerThread = 100 << 20;
constexpr double kHeldPerCore = 8.0 * (1 << 30);  // Bytes, by the prices of cloud machines.
constexpr double kBytesPerTask = 8 << 10;
constexpr double kDay = 24 * 3600;

// A leak is charged as if it had grown for a day.
double DefaultCost(const Finding& finding) {
  const double seconds = ToSeconds(finding.range.length());
  const double size = finding.size.value;
  if (finding.unit == "share") return size * seconds;
  if (finding.unit.ends_with("/second")) {
    const double bytes = finding.unit.starts_with("bytes") ? size : size * kBytesPerTask;
    return bytes * kDay / kHeldPerCore * seconds;
  }
  return CostOf(size, finding.unit, finding.type);
}

bool IsAbout(const Finding& finding, const std::string& function) {
  return !function.empty() && (finding.function == function || finding.holder == function);
}

// Whether `symptom` tells of the same problem as `cause`, whose kind is not a later one.
bool Explains(const Finding& cause, const Finding& symptom) {
  if (cause.service != symptom.service || cause.range.Intersect(symptom.range).empty())
    return false;
  if (cause.kind == Kind::kSpike) return true;  // Spikes at one moment are one event.
  // A blocking call in a callback is both a long wait and a blocked loop.
  if (symptom.kind == Kind::kStall && cause.lock.empty() && symptom.lock.empty()) {
    return IsAbout(cause, symptom.function);
  }
  if (cause.kind == symptom.kind && cause.type == symptom.type) return false;
  // A function can leak and be slow for different reasons.
  if (symptom.kind == Kind::kLeak) return cause.kind == Kind::kDeadlock && symptom.type == "tasks";
  if (cause.kind == Kind::kLeak) {
    return IsAbout(cause, symptom.function) && symptom.unit != "share" &&
           symptom.kind >= Kind::kWait;
  }
  // A brief stall does not account for an hour of contention.
  if (cause.kind == Kind::kStall && symptom.kind != Kind::kSpike && symptom.cost > 3 * cause.cost) {
    return false;
  }
  return IsAbout(cause, symptom.function) || IsAbout(cause, symptom.holder);
}

}  // namespace

double CostOf(double amount, std::string_view unit, std::string_view type) {
  if (unit == "nanoseconds") return amount / 1e9;
  if (unit == "bytes") return amount / (type == "disk" ? kDiskPerThread : kAllocatedPerCore);
  return amount / 100;  // Most likely ticks of a clock.
}

void RankFindings(std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    if (finding.cost == 0) finding.cost = DefaultCost(finding);
    if (!(finding.cost > 0)) finding.cost = 0;
  }
  std::ranges::stable_sort(findings, {},
                           [](const Finding& each) { return std::pair(each.kind, -each.cost); });
  std::vector<Finding> kept;
  for (Finding& finding : findings) {
    const auto cause =
        std::ranges::find_if(kept, [&](const Finding& other) { return Explains(other, finding); });
    if (cause == kept.end()) {
      kept.push_back(std::move(finding));
    } else {
      cause->cost = std::max(cause->cost, finding.cost);
    }
  }
  std::ranges::stable_sort(kept, std::greater(), &Finding::cost);
  findings = std::move(kept);
}

}  // namespace pilotlight
