#include "server/metrics.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "base/file.h"
#include "base/text.h"
#include "profile/measures.h"

namespace pilotlight {
namespace {

struct ExportedMeasure {
  std::string_view measure;
  std::string_view name;
  double factor;
  std::string_view help;
};

constexpr auto kExportedMeasures = std::to_array<ExportedMeasure>({
    {measures::kLostSamples, "pilotlight_lost_samples_total", 1,
     "Samples that were taken but never reached the store."},
    {measures::kOverhead, "pilotlight_capture_cpu_seconds_total", 1e-9,
     "CPU time that capture cost, on all machines that send here."},
    {measures::kMachineTime, "pilotlight_machine_cpu_seconds_total", 1e-9,
     "CPU time that those machines had."},
    {measures::kThinnedTime, "pilotlight_thinned_seconds_total", 1e-9,
     "Time during which capture sampled less than asked, to keep to its budget."},
    {measures::kUnwatchedTime, "pilotlight_unwatched_seconds_total", 1e-9,
     "Time during which capture followed no waits, to keep to its budget."},
});

void Declare(std::string& text, std::string_view name, std::string_view kind,
             std::string_view help) {
  text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, kind);
}

void AddSeries(std::string& text, std::string_view name, double value, std::string_view help) {
  Declare(text, name, name.ends_with("_total") ? "counter" : "gauge", help);
  text += fmt::format("{} {}\n", name, value);
}

double ResidentBytes() {
  const std::string sizes = ReadFile("/proc/self/statm").value_or("");
  std::string_view rest = sizes;
  TakeUntil(rest, ' ');
  return ParseNumber<double>(TakeUntil(rest, ' ')).value_or(0) * double(sysconf(_SC_PAGESIZE));
}

double HeapBytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

}  // namespace

void Metrics::CountRequest(std::string_view route, int status, Duration taken) {
  const std::scoped_lock lock(mutex_);
  RouteCounts& counts = routes_[std::string(route)];
  ++counts.by_status[status];
  counts.taken += taken;
}

void Metrics::CountStored(const Batch& batch, Time now) {
  std::uint64_t samples = 0;
  std::vector<double> sums(batch.types.size());
  for (const Sample& sample : batch.samples) {
    if (batch.types[sample.type].is_measure()) {
      sums[sample.type] += static_cast<double>(sample.value.sum);
    } else {
      samples += std::max<std::uint64_t>(sample.value.count, 1);
    }
  }

  const std::scoped_lock lock(mutex_);
  ++batches_;
  samples_ += samples;
  last_write_ = now;
  services_.Count(batch, now);
  for (std::size_t type = 0; type < sums.size(); ++type) {
    const auto* exported =
        std::ranges::find(kExportedMeasures, batch.types[type].name, &ExportedMeasure::measure);
    if (exported != kExportedMeasures.end()) measures_[exported->measure] += sums[type];
  }
  if (batch.range.empty()) return;
  const double lag = ToSeconds(now - std::clamp(batch.range.to, Time{}, now));
  ++lag_count_;
  lag_seconds_ += lag;
  for (std::size_t bucket = 0; bucket < kLagBounds.size(); ++bucket) {
    if (lag <= kLagBounds.at(bucket)) ++lag_buckets_.at(bucket);
  }
}

void Metrics::CountFailedWrite() {
  const std::scoped_lock lock(mutex_);
  ++failed_writes_;
}

std::string Metrics::Format() const {
  std::string text;
  AddSeries(text, "process_cpu_seconds_total", double(std::clock()) / CLOCKS_PER_SEC,
            "CPU time of the server and its store.");
  AddSeries(text, "process_resident_memory_bytes", ResidentBytes(), "Their resident memory.");
  AddSeries(text, "pilotlight_heap_bytes", HeapBytes(), "What they have allocated and not freed.");
  AddSeries(text, "process_start_time_seconds", ToSeconds(started_.time_since_epoch()),
            "When the server started.");

  const std::scoped_lock lock(mutex_);
  AddSeries(text, "pilotlight_stored_batches_total", batches_, "Batches that the store took.");
  AddSeries(text, "pilotlight_stored_samples_total", samples_, "Samples in those batches.");
  AddSeries(text, "pilotlight_failed_writes_total", failed_writes_,
            "Batches that the store refused.");
  AddSeries(text, "pilotlight_last_write_time_seconds", ToSeconds(last_write_.time_since_epoch()),
            "When the store last took a batch.");
  for (const ExportedMeasure& exported : kExportedMeasures) {
    const auto sum = measures_.find(exported.measure);
    AddSeries(text, exported.name, sum == measures_.end() ? 0 : sum->second * exported.factor,
              exported.help);
  }
  FormatLag(text);
  FormatRequests(text);
  services_.Format(text);
  return text;
}

void Metrics::FormatLag(std::string& text) const {
  constexpr std::string_view kName = "pilotlight_ingest_lag_seconds";
  Declare(text, kName, "histogram", "From the end of a batch until it was durable.");
  for (std::size_t bucket = 0; bucket < kLagBounds.size(); ++bucket) {
    text += fmt::format("{}_bucket{{le=\"{}\"}} {}\n", kName, kLagBounds.at(bucket),
                        lag_buckets_.at(bucket));
  }
  text += fmt::format("{0}_bucket{{le=\"+Inf\"}} {1}\n{0}_sum {2}\n{0}_count {1}\n", kName,
                      lag_count_, lag_seconds_);
}

void Metrics::FormatRequests(std::string& text) const {
  constexpr std::string_view kCount = "pilotlight_http_requests_total";
  Declare(text, kCount, "counter", "Requests that were answered.");
  for (const auto& [route, counts] : routes_) {
    for (const auto& [status, count] : counts.by_status) {
      text += fmt::format("{}{{route=\"{}\",status=\"{}\"}} {}\n", kCount, route, status, count);
    }
  }
  constexpr std::string_view kTime = "pilotlight_http_request_seconds_total";
  Declare(text, kTime, "counter", "Time spent on them.");
  for (const auto& [route, counts] : routes_) {
    text += fmt::format("{}{{route=\"{}\"}} {}\n", kTime, route, ToSeconds(counts.taken));
  }
}

Result<> MeteredSink::Write(const Batch& batch) {
  Result<> written = sink_.Write(batch);
  if (written) {
    metrics_.CountStored(batch, Now());
  } else {
    metrics_.CountFailedWrite();
  }
  return written;
}

}  // namespace pilotlight
