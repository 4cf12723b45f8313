#include "store/sqlite/write/ledger.h"

#include <algorithm>
#include <cstdio>

#include "base/log.h"
#include "store/sqlite/format/files.h"

namespace pilotlight::store {
namespace {

using Mode = Database::Mode;

Result<> CreateStoreFile(const std::string& path) {
  RemoveDatabase(path);
  RETURN_IF_ERROR(CreateFile(path));
  GiveToDirectoryOwner(path);
  return {};
}

Result<Part> ExaminePart(const Part& part, std::vector<ProfileType>& types) {
  ASSIGN_OR_RETURN(Partition partition, Partition::Open(part.path, Mode::kRead));
  RETURN_IF_ERROR(partition.CollectTypes(types));
  return part.kind == Part::Kind::kHead ? part : DescribePart(part, partition);
}

// Lists whatever parts the directory has. For a new store that is none.
Result<> FillManifest(Partition& manifest, const std::string& directory) {
  ASSIGN_OR_RETURN(auto names, ListDirectory(directory));
  std::ranges::sort(names);
  std::vector<ProfileType> types;
  Time first_sample = Time::max();
  Time last_rollup = kStorableTime.from;
  for (const std::string& name : names) {
    std::optional<Part> part = ParsePartName(name);
    if (!part) continue;
    part->path = fmt::format("{}/{}", directory, name);
    const Result<Part> examined = ExaminePart(*part, types);
    if (!examined && examined.error().code != ErrorCode::kBadData) return Fail(examined.error());
    if (examined) {
      part = *examined;
      if (part->kind == Part::Kind::kRollup) last_rollup = std::max(last_rollup, part->range.to);
      if (part->kind == Part::Kind::kSamples) {
        first_sample = std::min(first_sample, part->range.from);
      }
    } else {
      part->state = Part::State::kDamaged;
      part->range.to = CellOf(Tier::kMinute, Now()).to;
    }
    RETURN_IF_ERROR(PutPart(manifest, *part));
  }
  for (const ProfileType& type : types) RETURN_IF_ERROR(manifest.AddType(type));
  return PutSetting(manifest, setting::kSampleHorizon,
                    ToNanos(std::min(first_sample, last_rollup)));
}

Result<> BuildManifest(const std::string& directory) {
  const std::string path = ManifestPath(directory);
  const std::string draft = path + ".draft";
  RETURN_IF_ERROR(CreateStoreFile(draft));
  {
    ASSIGN_OR_RETURN(Partition manifest, CreateManifest(draft));
    RETURN_IF_ERROR(FillManifest(manifest, directory));
  }
  std::rename(path.c_str(), fmt::format("{}{}", path, kDamagedSuffix).c_str());
  return InstallDatabase(draft, path);
}

Result<Partition> OpenManifest(const std::string& directory) {
  ASSIGN_OR_RETURN(Partition manifest,
                   Partition::Open(ManifestPath(directory), Mode::kDurable, kManifestMagic));
  RETURN_IF_ERROR(ReadManifest(manifest, directory));
  // The journal keeps its blocks, so that parts can be struck off when the disk is full.
  RETURN_IF_ERROR(manifest.database().RunScript("PRAGMA journal_mode = PERSIST"));
  return manifest;
}

}  // namespace

Result<Part> DescribePart(Part part, Partition& partition) {
  ASSIGN_OR_RETURN(TimeRange range, partition.WatchedHull("", {}));
  // A gauge's sample can reach past the day that it is filed under.
  RETURN_IF_ERROR(
      partition.ListChunks(Tier::kSamples, Layer::kStacks, {},
                           [&](const ChunkRef& ref) { range = range.Hull(ref.range); }));
  part.range = WholeMinutes(range);
  ASSIGN_OR_RETURN(part.dropped_labels, partition.ReadDroppedLabels());
  return part;
}

Result<std::unique_ptr<Ledger>> Ledger::Open(const std::string& directory) {
  Result<Partition> manifest = OpenManifest(directory);
  if (!manifest) {
    const Error error = manifest.error();
    if (error.code == ErrorCode::kBadData) {
      LogWarning("{}; rebuilding it, without the names that `symbols add` gave", error.message);
    } else if (error.code != ErrorCode::kNotFound) {
      return Fail(error);
    }
    RETURN_IF_ERROR(BuildManifest(directory));
    ASSIGN_OR_RETURN(manifest, OpenManifest(directory));
  }
  auto ledger = std::make_unique<Ledger>(directory, *std::move(manifest));
  ASSIGN_OR_RETURN(ledger->last_id_, GetSetting(ledger->manifest_, setting::kLastId, 0));
  RETURN_IF_ERROR(ledger->Reload());
  ledger->Sweep();
  return ledger;
}

Result<> Ledger::Reload() {
  ASSIGN_OR_RETURN(Snapshot snapshot, ReadManifest(manifest_, directory_));
  for (const Part& part : snapshot.parts) last_id_ = std::max(last_id_, part.id);
  state_ = std::make_shared<const Snapshot>(std::move(snapshot));
  return {};
}

std::shared_ptr<const Snapshot> Ledger::state() {
  const std::scoped_lock lock(mutex_);
  return state_;
}

Result<> Ledger::Change(const std::function<Result<>(Partition&)>& change) {
  const std::scoped_lock lock(mutex_);
  const Result<> changed = manifest_.database().Transaction([&]() -> Result<> {
    RETURN_IF_ERROR(change(manifest_));
    return PutSetting(manifest_, setting::kLastId, last_id_);
  });
  // Also after a failure: a commit whose last sync fails has happened all the same.
  const Result<> reloaded = Reload();
  return changed ? reloaded : changed;
}

Part Ledger::NextPart(Part::Kind kind) {
  const std::scoped_lock lock(mutex_);
  Part part{.id = ++last_id_, .kind = kind};
  part.path = fmt::format("{}/{}", directory_, PartName(part));
  return part;
}

Result<std::pair<Part, Partition>> Ledger::AddHead() {
  const std::scoped_lock lock(mutex_);
  const Part part = NextPart(Part::Kind::kHead);
  const auto create = [&]() -> Result<Partition> {
    RETURN_IF_ERROR(CreateStoreFile(part.path));
    ASSIGN_OR_RETURN(Partition partition, Partition::Create(part.path, Mode::kDurable));
    RETURN_IF_ERROR(partition.IndexChunks());
    RETURN_IF_ERROR(SyncPath(directory_));
    RETURN_IF_ERROR(Change([&](Partition& manifest) { return PutPart(manifest, part); }));
    return partition;
  };
  Result<Partition> partition = create();
  if (partition) return std::pair(part, *std::move(partition));
  if (std::ranges::count(state_->parts, part.id, &Part::id) == 0) RemoveDatabase(part.path);
  return Fail(partition.error());
}

Result<Part> Ledger::AddDraft(Part::Kind kind) {
  Part part = NextPart(kind);
  RETURN_IF_ERROR(CreateStoreFile(DraftPath(part)));
  return part;
}

void Ledger::Sweep() {
  const std::scoped_lock lock(mutex_);
  const auto names = ListDirectory(directory_);
  if (!names || !Reload()) return;
  for (const std::string& name : *names) {
    const std::optional<Part> file =
        ParsePartName(name.substr(0, name.find_first_of(".-", name.find('.') + 1)));
    if (!file) continue;
    const std::string path = fmt::format("{}/{}", directory_, name);
    const auto listed = std::ranges::find(state_->parts, file->id, &Part::id);
    if (listed == state_->parts.end() || listed->state == Part::State::kDropped) {
      unlink(path.c_str());
    } else if (listed->state == Part::State::kDamaged && path == listed->path) {
      std::rename(path.c_str(), fmt::format("{}{}", path, kDamagedSuffix).c_str());
    }
  }
}

std::uint64_t Ledger::DiskBytes() const {
  std::uint64_t bytes = 0;
  for (const std::string& name : ListDirectory(directory_).value_or(std::vector<std::string>())) {
    bytes += FileSize(fmt::format("{}/{}", directory_, name));
  }
  return bytes;
}

}  // namespace pilotlight::store
