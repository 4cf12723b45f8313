#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "store/group_commit.h"
#include "store/sqlite/write/appender.h"
#include "store/sqlite/write/manifest_writer.h"

namespace pilotlight::store {

// Writes batches into the store's open head, whatever their time, so that each is one transaction
// in one file. Safe from any thread.
class HeadWriter {
 public:
  // `types` are those that the store has. A head is closed at `max_bytes`, or after `period`.
  HeadWriter(ManifestWriter& manifest, std::vector<ProfileType> types, std::function<Time()> clock,
             std::uint64_t max_bytes, Duration period)
      : manifest_(manifest),
        clock_(std::move(clock)),
        max_bytes_(max_bytes),
        period_(period),
        types_(std::move(types)) {}

  // `extent` is from CheckBatch. False if the store had the batch already. kBadData is the batch's
  // fault, and any other error the store's.
  Result<bool> Write(const Batch& batch, TimeRange extent);

  // Closes the open head if its time has come, or if `now`. The next write opens another.
  void CloseHead(bool now);
  // The heads that get no more writes, oldest first.
  std::vector<Part> ClosedHeads();

 private:
  struct Request {
    const Batch& batch;
    TimeRange extent;
    Result<bool> outcome;
  };
  struct Head {
    Part part;
    Appender appender;
    Time opened, written;
    TimeRange extent = TimeRange::None();
  };

  Result<> Commit(std::span<Request* const> requests);
  Result<> Apply(Request& request, std::vector<ProfileType>& types);
  Result<bool> HasBatch(const Batch& batch, TimeRange extent);

  ManifestWriter& manifest_;
  const std::function<Time()> clock_;
  const std::uint64_t max_bytes_;
  const Duration period_;

  GroupCommit<Request> commits_;
  std::mutex head_mutex_;
  std::optional<Head> head_;
  std::vector<ProfileType> types_;
};

}  // namespace pilotlight::store
