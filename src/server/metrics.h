#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "base/time.h"
#include "profile/sink.h"
#include "server/service_metrics.h"

namespace pilotlight {

// What the server has done since it started. Safe to use from several threads.
class Metrics {
 public:
  // `route` must come from a small set, since each gets a series.
  void CountRequest(std::string_view route, int status, Duration taken);
  void CountStored(const Batch& batch, Time now);
  void CountFailedWrite();

  // In Prometheus's text format.
  std::string Format() const;

 private:
  static constexpr std::array kLagBounds{5, 15, 60, 300, 3600};  // In seconds.

  struct RouteCounts {
    std::map<int, std::uint64_t> by_status;
    Duration taken{};
  };

  void FormatRequests(std::string& text) const;
  void FormatLag(std::string& text) const;

  const Time started_ = Now();
  mutable std::mutex mutex_;
  std::map<std::string, RouteCounts, std::less<>> routes_;
  std::uint64_t batches_ = 0;
  std::uint64_t samples_ = 0;
  std::uint64_t failed_writes_ = 0;
  Time last_write_{};
  std::map<std::string_view, double> measures_;
  std::array<std::uint64_t, kLagBounds.size()> lag_buckets_{};
  std::uint64_t lag_count_ = 0;
  double lag_seconds_ = 0;
  ServiceTotals services_;
};

// Passes everything on to `sink`, and counts it.
class MeteredSink final : public Sink {
 public:
  MeteredSink(Sink& sink, Metrics& metrics) : sink_(sink), metrics_(metrics) {}

  Result<> Write(const Batch& batch) override;
  Result<> AddNames(const Names& names) override { return sink_.AddNames(names); }

 private:
  Sink& sink_;
  Metrics& metrics_;
};

}  // namespace pilotlight
