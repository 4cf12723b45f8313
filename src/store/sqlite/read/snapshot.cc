#include "store/sqlite/read/snapshot.h"

#include <algorithm>

#include "store/sqlite/format/files.h"

namespace pilotlight::store {
namespace {

using Mode = Database::Mode;

std::unexpected<Error> AsBadData(Error error) {
  if (error.code == ErrorCode::kDamaged) error.code = ErrorCode::kBadData;
  return Fail(std::move(error));
}

}  // namespace

Result<Snapshot> Snapshot::OfStore(const std::string& directory, DamageList& damage) {
  Snapshot snapshot;
  snapshot.damage_ = &damage;
  // Before the manifest is read, so that no part can go in between.
  snapshot.pins_ = Pins(directory);
  snapshot.pins_.PinAll();
  if (const Result<> read = snapshot.ReadManifestFile(directory); !read) {
    return Fail(AsStoreFault(read.error()));
  }
  std::int64_t next_id = 0;
  for (const Part& part : snapshot.parts) {
    if (part.state != Part::State::kLive) continue;
    snapshot.pins_.Unpin(std::exchange(next_id, part.id + 1), part.id);
  }
  snapshot.pins_.Unpin(next_id, INT64_MAX);

  snapshot.SkipDamagedParts();
  for (;;) {
    const Result<> read = snapshot.ReadParts();
    if (read) return snapshot;
    if (!snapshot.SkipDamagedParts()) return Fail(read.error());
  }
}

Result<Snapshot> Snapshot::OfRecording(const std::string& path) {
  Snapshot snapshot;
  const auto read = [&]() -> Result<> {
    ASSIGN_OR_RETURN(snapshot.root_, Partition::Open(path, Mode::kRead));
    ASSIGN_OR_RETURN(snapshot.last_names_id_, snapshot.root_->LastNamesId());
    snapshot.parts.push_back({.path = path});
    return snapshot.ReadParts();
  };
  if (const Result<> result = read(); !result) return AsBadData(result.error());
  return snapshot;
}

Result<> Snapshot::ReadManifestFile(const std::string& directory) {
  ASSIGN_OR_RETURN(root_, Partition::Open(ManifestPath(directory), Mode::kRead, kManifestMagic));
  ASSIGN_OR_RETURN(static_cast<Manifest&>(*this), ReadManifest(*root_, directory));
  ASSIGN_OR_RETURN(last_names_id_, root_->LastNamesId());
  return {};
}

Result<> Snapshot::ReadParts() {
  range_ = TimeRange::None();
  TimeRange minutes = TimeRange::None();
  for (Part& part : parts) {
    if (part.IsLive(Part::Kind::kRollup)) minutes = minutes.Hull(part.range);
    if (!part.IsLive(Part::Kind::kHead)) continue;
    RETURN_IF_ERROR(ReadPart(part, [&](Partition& head) {
      // One transaction, so that a batch that is being added is seen whole or not at all.
      return head.database().Transaction([&] { return FreezeHead(part, head); });
    }));
    range_ = range_.Hull(part.range);
  }
  // The manifest has ranges to the minute. The rollups at either end know the rest.
  minutes.from = std::max(minutes.from, horizon);
  for (const Part& part : parts) {
    if (!part.IsLive(Part::Kind::kRollup) || part.range.to <= horizon) continue;
    if (part.range.from > minutes.from && part.range.to < minutes.to) {
      range_ = range_.Hull(part.range);
      continue;
    }
    RETURN_IF_ERROR(ReadPart(part, [&](Partition& rollup) -> Result<> {
      ASSIGN_OR_RETURN(const TimeRange observed, rollup.ObservedRange("", minutes));
      range_ = range_.Hull(observed);
      return {};
    }));
  }
  return {};
}

Result<> Snapshot::FreezeHead(Part& part, Partition& partition) {
  Head& head = heads_[part.id];
  ASSIGN_OR_RETURN(head.last_chunk_id, partition.LastChunkId());
  ASSIGN_OR_RETURN(head.observed, partition.ReadObserved({.from = horizon}));
  ASSIGN_OR_RETURN(part.range, ObservedRange(part, partition, "", {}));
  return partition.CollectTypes(types);
}

Result<> Snapshot::ReadPart(const Part& part, const std::function<Result<>(Partition&)>& read) {
  if (damage_ == nullptr) {
    const Result<> result = read(*root_);
    return result ? result : AsBadData(result.error());
  }
  Result<Partition> partition = Partition::Open(part.path, Mode::kRead);
  const auto run = [&] { return read(*partition); };
  // One transaction spares the locking for each statement, but would keep a head's writer waiting.
  const Result<> result = !partition                       ? Fail(partition.error())
                          : part.kind == Part::Kind::kHead ? run()
                                                           : partition->database().Transaction(run);
  if (result) return {};
  const Error& error = result.error();
  if (!partition && error.code == ErrorCode::kNotFound) {
    // A writer that is short of space does not respect pins.
    const Result<Manifest> now = ReadManifest(*root_, DirectoryOf(part.path));
    const Part* listed = now ? now->Find(part.id) : &part;
    if (listed == nullptr || listed->state == Part::State::kDropped || Exists(part.path)) {
      return Fail(ErrorCode::kUnavailable, "{} was deleted during the query; try again", part.path);
    }
  }
  if (partition ? partition->database().damaged() : IsDamage(error)) {
    damage_->Report(part.id, error);
  }
  return Fail(AsStoreFault(error));
}

bool Snapshot::SkipDamagedParts() {
  bool found = false;
  for (Part& part : parts) {
    if (damage_ == nullptr || part.state != Part::State::kLive || !damage_->Has(part.id)) continue;
    part.state = Part::State::kDamaged;
    found = true;
  }
  return found;
}

Result<TimeRange> Snapshot::ObservedRange(const Part& part, Partition& partition,
                                          std::string_view type, TimeRange range) const {
  if (part.kind != Part::Kind::kHead) return partition.ObservedRange(type, range);
  TimeRange hull = TimeRange::None();
  for (const Observed& observed : heads_.at(part.id).observed) {
    const TimeRange shared = observed.range.Intersect(range);
    if (!shared.empty() && (type.empty() || observed.type.name == type)) hull = hull.Hull(shared);
  }
  return hull;
}

std::int64_t Snapshot::LastChunkId(const Part& part) const {
  return part.kind == Part::Kind::kHead ? heads_.at(part.id).last_chunk_id : INT64_MAX;
}

Result<> Snapshot::ReadNames(std::string_view file_id, NameTable& table) {
  const Result<> read = root_->ReadNames(file_id, last_names_id_, table);
  if (!read && damage_ != nullptr && IsDamage(read.error())) {
    damage_->Report(DamageList::kManifest, read.error());
  }
  return read;
}

}  // namespace pilotlight::store
