#include "store/sqlite/write/head_writer.h"

#include <algorithm>

#include "profile/labels.h"
#include "profile/memory_store.h"
#include "store/sqlite/format/files.h"

namespace pilotlight::store {
namespace {

// When an earlier try of the batch may have been filed. A capture's has the same time. But a push
// without a time of its own gets that of its arrival, so its first try lies shortly before now, or
// before the server stopped.
TimeRange TimesOfEarlierTries(const Batch& batch, TimeRange extent, const Manifest& manifest) {
  const Time time = FilingTime(extent);
  const TimeRange same{time, time + 1ns};
  if (!batch.samples.empty() &&
      batch.dictionary.LabelValue(batch.samples[0].labels, labels::kSource) == "capture") {
    return same;
  }
  Time last_stored;
  for (const Part& part : manifest.parts) {
    if (part.IsLive(Part::Kind::kRollup)) last_stored = std::max(last_stored, part.range.to);
  }
  return {std::min(time, last_stored) - 1h, same.to};
}

}  // namespace

Result<bool> HeadWriter::Write(const Batch& batch, TimeRange extent) {
  Request request{batch, extent};
  const Result<> committed = commits_.Submit(request, std::bind_front(&HeadWriter::Commit, this));
  if (!committed) {
    const Error& error = committed.error();
    return Fail(Error{ErrorCode::kUnavailable, error.message, error.system_error});
  }
  return request.outcome;
}

Result<> HeadWriter::Commit(std::span<Request* const> requests) {
  const std::scoped_lock lock(head_mutex_);
  const Time now = clock_();
  if (!head_) {
    ASSIGN_OR_RETURN(auto added, manifest_.AddHead());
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
    if (FileSize(head_->part.path) >= max_bytes_) head_.reset();
    return {};
  }
  // A full disk is no reason to leave a head that has nothing in it. Whatever else is wrong with
  // this file, such as a reader that was stopped while it held the lock, the next will not have.
  if (head_->written != Time() || result.error().system_error == 0) head_.reset();
  return result;
}

Result<> HeadWriter::Apply(Request& request, std::vector<ProfileType>& types) {
  const Batch& batch = request.batch;
  if (batch.id != Hash128{}) {
    ASSIGN_OR_RETURN(const bool seen, HasBatch(batch, request.extent));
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

Result<bool> HeadWriter::HasBatch(const Batch& batch, TimeRange extent) {
  const std::shared_ptr<const Manifest> state = manifest_.state();
  const TimeRange tried = TimesOfEarlierTries(batch, extent, *state);
  for (const Part& part : state->parts) {
    if (part.kind == Part::Kind::kSamples || part.state != Part::State::kLive ||
        part.range.Intersect(tried).empty() || part.id == head_->part.id ||
        manifest_.damage().Has(part.id)) {
      continue;
    }
    Result<Partition> partition = Partition::Open(part.path, Database::Mode::kRead);
    Result<bool> found = partition ? partition->HasBatch(batch.id) : Fail(partition.error());
    if (!found && IsDamage(found.error())) {
      // Unless it was compacted meanwhile.
      if (manifest_.state() == state) manifest_.damage().Report(part.id, found.error());
      return HasBatch(batch, extent);
    }
    if (!found || *found) return found;
  }
  return head_->appender.partition().HasBatch(batch.id);
}

void HeadWriter::CloseHead(bool now) {
  const std::scoped_lock lock(head_mutex_);
  if (!head_) return;
  const Time time = clock_();
  // A backfill is rolled up as soon as it pauses, since queries read all of a head's samples.
  const bool backfilled = head_->extent.length() > 2h && time - head_->written > 2s &&
                          FileSize(head_->part.path) > 1 << 20;
  if (now || backfilled || FloorTime(time, period_) != FloorTime(head_->opened, period_)) {
    head_.reset();
  }
}

std::vector<Part> HeadWriter::ClosedHeads() {
  const std::scoped_lock lock(head_mutex_);
  std::vector<Part> heads = manifest_.state()->parts;
  std::erase_if(heads, [&](const Part& part) {
    return part.kind != Part::Kind::kHead || part.state != Part::State::kLive ||
           (head_ && part.id == head_->part.id);
  });
  return heads;
}

}  // namespace pilotlight::store
