#include "store/sqlite/write/ingest.h"

#include <algorithm>

#include "profile/memory_store.h"
#include "store/sqlite/format/files.h"

namespace pilotlight::store {

std::uint64_t HeadBytes(const StoreOptions& options) {
  constexpr std::uint64_t kSmallest = 128 << 10;
  constexpr std::uint64_t kLargest = 128 << 20;
  return options.max_disk == 0 ? kLargest : std::clamp(options.max_disk / 16, kSmallest, kLargest);
}

Result<bool> Ingest::Write(const Batch& batch) {
  ASSIGN_OR_RETURN(const TimeRange extent, CheckBatch(batch));
  RETURN_IF_ERROR(CheckAge(batch, extent, options_.clock(), options_.retention));
  Request request{batch, extent};
  RETURN_IF_ERROR(commits_.Submit(request, std::bind_front(&Ingest::Commit, this)));
  return request.outcome;
}

Result<> Ingest::Commit(std::span<Request* const> requests) {
  const std::scoped_lock lock(head_mutex_);
  const Time now = options_.clock();
  if (!head_) {
    ASSIGN_OR_RETURN(auto added, ledger_.AddHead());
    head_.emplace(std::move(added.first), Appender(std::move(added.second)), now);
  }
  std::vector<ProfileType> types = types_;
  const Result<> result = head_->appender.Commit([&]() -> Result<> {
    for (Request* request : requests) RETURN_IF_ERROR(Apply(*request, types));
    return {};
  });
  if (result) {
    types_ = std::move(types);
    head_->written = now;
    if (FileSize(head_->part.path) >= HeadBytes(options_)) head_.reset();
    return {};
  }
  // A full disk is no reason to leave a head that has nothing in it. Whatever else is wrong with
  // this file, such as a reader that was stopped while it held the lock, the next will not have.
  if (head_->written != Time() || result.error().system_error == 0) head_.reset();
  return Fail(Error{ErrorCode::kUnavailable, result.error().message, result.error().system_error});
}

Result<> Ingest::Apply(Request& request, std::vector<ProfileType>& types) {
  const Batch& batch = request.batch;
  if (batch.id != Hash128{}) {
    ASSIGN_OR_RETURN(const bool seen, HasBatch(batch.id, FilingTime(request.extent)));
    request.outcome = false;
    if (seen) return {};
  }
  std::vector<ProfileType> merged = types;
  for (const ProfileType& type : batch.types) {
    if (const Result<> fits = MergeType(merged, type); !fits) {
      request.outcome = Fail(fits.error());
      return {};
    }
  }
  types = std::move(merged);
  request.outcome = true;
  head_->extent = head_->extent.Hull(request.extent);
  return head_->appender.Append(batch, request.extent);
}

// A batch that is sent again has the same time, so of the rollups only those of then can have it.
Result<bool> Ingest::HasBatch(Hash128 id, Time time) {
  const std::shared_ptr<const Snapshot> state = ledger_.state();
  for (const Part& part : state->parts) {
    if (part.kind == Part::Kind::kSamples || part.state != Part::State::kWhole ||
        !part.range.Contains(time) || part.id == head_->part.id || parts_.IsDamaged(part)) {
      continue;
    }
    Result<Partition> partition = Partition::Open(part.path, Database::Mode::kRead);
    Result<bool> found = partition ? partition->HasBatch(id) : Fail(partition.error());
    if (!found && parts_.Recover(part, found.error())) return HasBatch(id, time);
    if (!found || *found) return found;
  }
  return head_->appender.partition().HasBatch(id);
}

void Ingest::CloseHead(bool now) {
  const std::scoped_lock lock(head_mutex_);
  if (!head_) return;
  // Each head repeats its dictionaries, so it stays open for an hour unless samples expire sooner.
  const Duration period = std::clamp<Duration>(options_.raw_retention / 4, 5s, 1h);
  const Time time = options_.clock();
  // A backfill is rolled up as soon as it pauses, since queries read all of a head's samples.
  const bool backfilled = head_->extent.length() > 2h && time - head_->written > 2s &&
                          FileSize(head_->part.path) > 1 << 20;
  if (now || backfilled || FloorTime(time, period) != FloorTime(head_->opened, period)) {
    head_.reset();
  }
}

std::vector<Part> Ingest::ClosedHeads() {
  const std::scoped_lock lock(head_mutex_);
  std::vector<Part> heads = ledger_.state()->parts;
  std::erase_if(heads, [&](const Part& part) {
    return part.kind != Part::Kind::kHead || part.state != Part::State::kWhole ||
           (head_ && part.id == head_->part.id);
  });
  return heads;
}

}  // namespace pilotlight::store
