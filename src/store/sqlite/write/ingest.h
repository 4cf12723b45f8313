#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "store/group_commit.h"
#include "store/sqlite/store.h"
#include "store/sqlite/write/appender.h"
#include "store/sqlite/write/ledger.h"

namespace pilotlight::store {

// A head is closed when it has grown to this.
std::uint64_t HeadBytes(const StoreOptions& options);

// Writes batches into the store's open head, whatever their time, so that each is one transaction
// in one file. Safe from any thread.
class Ingest {
 public:
  // `types` are those that the store has.
  Ingest(Ledger& ledger, StoreParts& parts, const StoreOptions& options,
         std::vector<ProfileType> types)
      : ledger_(ledger), parts_(parts), options_(options), types_(std::move(types)) {}

  // False if the store had the batch already.
  Result<bool> Write(const Batch& batch);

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
  Result<bool> HasBatch(Hash128 id, Time time);

  Ledger& ledger_;
  StoreParts& parts_;
  const StoreOptions& options_;

  GroupCommit<Request> commits_;
  std::mutex head_mutex_;
  std::optional<Head> head_;
  std::vector<ProfileType> types_;
};

}  // namespace pilotlight::store
