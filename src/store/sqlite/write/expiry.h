#pragma once

#include <atomic>

#include "store/sqlite/store.h"
#include "store/sqlite/write/manifest_writer.h"

namespace pilotlight::store {

// A store's limits, and all that deletes for their sake. The calls that delete are for the thread
// that compacts; the others are safe from any.
class Expiry {
 public:
  // `data` is the time that the store has data for.
  Expiry(ManifestWriter& manifest, const StoreOptions& options, TimeRange data);
  ~Expiry();

  // The size at which a head is closed, and the age.
  std::uint64_t max_head_bytes() const { return max_head_bytes_; }
  Duration head_period() const;
  // A part is deleted whole, so under tight limits a merge must not make it span much of them.
  std::uint64_t MaxMergeBytes() const;
  Duration max_merge_span() const { return std::min<Duration>(retention_ / 4, 24h); }
  // The size of all heads at which writers wait for compaction.
  std::uint64_t max_backlog_bytes() const { return (max_disk_ == 0 ? 8 : 3) * max_head_bytes_; }

  Result<> CheckAge(const Batch& batch, TimeRange extent);
  // Fails with ENOSPC while the disk has no more than its reserve free.
  Result<> CheckReserve() const;

  // Records the limits and the clock, if that is due.
  Result<> SaveSettings();
  // Moves the manifest's horizons, and deletes the parts behind them.
  Result<> DeleteExpired();
  // Deletes the oldest parts for --max-disk, and the oldest single samples for the reserve.
  Result<> DeleteForSpace();
  // Keeps the late names of these binaries for as long as their samples, which end at `until`.
  Result<> KeepNames(const std::set<std::string>& file_ids, Time until);
  Result<> DeleteUnusedNames();

  Time Horizon() { return clock_.Horizon(retention_); }
  Time SampleHorizon() { return clock_.Horizon(std::min(raw_retention_, retention_)); }
  void LogDeleted(Part::Kind kind, TimeRange range) const;
  std::uint64_t dropped_for_space() const { return dropped_for_space_; }

 private:
  Result<> Drop(Part part, std::string_view reason);

  ManifestWriter& manifest_;
  const StoreOptions& options_;
  ExpiryClock clock_;
  Duration retention_, raw_retention_;
  std::uint64_t max_disk_, max_head_bytes_;
  std::optional<Duration> saved_at_;  // By the uptime.
  std::atomic<std::uint64_t> dropped_for_space_ = 0;
};

}  // namespace pilotlight::store
