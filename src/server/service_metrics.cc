#include "server/service_metrics.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace pilotlight {
namespace {

struct ServiceCounter {
  std::string_view type;
  std::string_view unit;
  double factor;
  std::string_view name;
  std::string_view help;
};

constexpr auto kCounters = std::to_array<ServiceCounter>({
    {"cpu", "nanoseconds", 1e-9, "pilotlight_service_cpu_seconds_total", "CPU time stored."},
    {"offcpu", "nanoseconds", 1e-9, "pilotlight_service_wait_seconds_total",
     "Time that threads and tasks were blocked, without their rest."},
    {"alloc", "bytes", 1, "pilotlight_service_alloc_bytes_total", "Bytes allocated."},
});

std::string Quoted(std::string_view value) {
  constexpr std::size_t kLongest = 200;
  std::string quoted = "\"";
  for (const char c : Printable(value.substr(0, kLongest))) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

std::string LabelsOf(const ServiceId& service) {
  const std::string name = "service_name=" + Quoted(service.name);
  return service.name_space.empty() ? name : name + ",namespace=" + Quoted(service.name_space);
}

}  // namespace

ServiceTotals::Totals& ServiceTotals::Of(const ServiceId& service, Time now) {
  std::string name = LabelsOf(service);
  if (services_.size() >= kMaxServices && !services_.contains(name)) name = LabelsOf({"[other]"});
  Totals& totals = services_[name];
  totals.last_seen = now;
  return totals;
}

void ServiceTotals::Count(const Batch& batch, Time now) {
  constexpr std::size_t kRememberedIds = 4096;
  if (batch.id != Hash128()) {
    if (std::ranges::count(latest_ids_, batch.id) != 0) return;
    latest_ids_.push_back(batch.id);
    if (latest_ids_.size() > kRememberedIds) latest_ids_.pop_front();
  }
  std::erase_if(services_, [now](const auto& each) { return now - each.second.last_seen > 1h; });

  std::map<std::pair<std::uint32_t, LabelSetId>, Int128> sums;
  for (const Sample& sample : batch.samples) sums[{sample.type, sample.labels}] += sample.value.sum;
  for (const auto& [key, sum] : sums) {
    const ProfileType& type = batch.types[key.first];
    const auto* counter = std::ranges::find(kCounters, type.name, &ServiceCounter::type);
    if (counter == kCounters.end() || counter->unit != type.unit || sum <= 0 ||
        batch.dictionary.LabelValue(key.second, "wait") == "idle") {
      continue;
    }
    Totals& totals = Of(ServiceId::Of(batch.dictionary, key.second), now);
    totals.sums.at(counter - kCounters.begin()) += InUnit(sum, type) * counter->factor;
  }
}

void ServiceTotals::Format(std::string& text) const {
  for (std::size_t index = 0; index < kCounters.size(); ++index) {
    const ServiceCounter& counter = kCounters.at(index);
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} counter\n", counter.name, counter.help);
    for (const auto& [service, totals] : services_) {
      if (totals.sums.at(index) == 0) continue;
      text += fmt::format("{}{{{}}} {}\n", counter.name, service, totals.sums.at(index));
    }
  }
}

std::string FormatFindingMetrics(std::span<const Finding> standing) {
  constexpr std::size_t kMaxSeries = 200;
  std::set<std::string> series;
  for (const Finding& finding : standing.first(std::min(standing.size(), kMaxSeries))) {
    series.insert(fmt::format("pilotlight_findings{{kind=\"{}\",{},function={}}} 1\n",
                              kFindingKindNames.at(Index(finding.kind)), LabelsOf(finding.service),
                              Quoted(finding.function)));
  }
  std::string text =
      "# HELP pilotlight_findings 1 while a finding stands.\n# TYPE pilotlight_findings gauge\n";
  for (const std::string& line : series) text += line;
  return text;
}

}  // namespace pilotlight
