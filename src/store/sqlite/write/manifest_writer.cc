#include "store/sqlite/write/manifest_writer.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include "base/file.h"
#include "base/safe_path.h"
#include "store/sqlite/format/files.h"
#include "store/sqlite/format/pins.h"
#include "store/sqlite/write/recovery.h"

namespace pilotlight::store {
namespace {

using Mode = Database::Mode;

Result<> CreateStoreFile(const std::string& path) {
  RemoveDatabase(path);
  RETURN_IF_ERROR(CreateFile(path));
  GiveToDirectoryOwner(path);
  return {};
}

Result<Partition> CreateHead(const std::string& path, Mode mode) {
  RETURN_IF_ERROR(CreateStoreFile(path));
  ASSIGN_OR_RETURN(Partition partition, Partition::Create(path, mode));
  RETURN_IF_ERROR(partition.IndexChunks());
  return partition;
}

std::array<std::int64_t, 3> StampOf(const std::string& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  return {static_cast<std::int64_t>(status.st_ino), status.st_size,
          status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

// Writes a manifest to `path`, with the names in the one at `names_from` unless that is empty.
Result<> WriteManifestFile(const std::string& path, const Manifest& manifest,
                           const std::string& names_from) {
  RETURN_IF_ERROR(CreateStoreFile(path));
  ASSIGN_OR_RETURN(Partition file, CreateManifest(path));
  RETURN_IF_ERROR(WriteManifest(file, manifest));
  if (names_from.empty()) return {};
  ASSIGN_OR_RETURN(Partition old, Partition::Open(names_from, Mode::kRead, kManifestMagic));
  return file.database().Transaction([&] { return file.CopyNames(old); });
}

}  // namespace

Result<std::unique_ptr<ManifestWriter>> ManifestWriter::TryOpen(std::string directory) {
  while (directory.size() > 1 && directory.ends_with('/')) directory.pop_back();
  std::unique_ptr<ManifestWriter> writer(new ManifestWriter);
  ASSIGN_OR_RETURN(const bool locked, writer->LockDirectory(directory));
  if (!locked) return nullptr;
  ASSIGN_OR_RETURN(writer->directory_, PathOfDescriptor(writer->lock_.get()));
  RETURN_IF_ERROR(writer->Load());
  writer->RemoveObsoleteFiles();
  return writer;
}

Result<bool> ManifestWriter::LockDirectory(const std::string& directory) {
  Result<UniqueFd> fd = MakeDirectorySafely(directory);
  if (!fd && fd.error().system_error == ENOTDIR && Exists(directory)) {
    return Fail("{} is a file, and a store is a directory; choose another path", directory);
  }
  if (!fd) return PathError(fd.error(), Exists(directory) ? "write" : "create", directory);
  if (faccessat(fd->get(), ".", W_OK, AT_EACCESS) != 0) return FileError(errno, "write", directory);
  if (flock(fd->get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) return false;
    return FileError(errno, "lock", directory);
  }
  lock_ = *std::move(fd);
  return true;
}

Result<> ManifestWriter::Load() {
  primary_.path = ManifestPath(directory_);
  backup_.path = directory_ + "/manifest.backup";
  Result<Manifest> manifest = Open(primary_);
  if (!manifest && !IsDamage(manifest.error())) return Fail(manifest.error());
  const Result<Manifest> backup = Open(backup_);
  if (manifest) {
    ASSIGN_OR_RETURN(const bool has_newer, HasNewerFiles(directory_, *manifest));
    const bool backup_is_newer = backup && backup->last_id > manifest->last_id;
    // The first release, which saved no clock, could leave newer files behind when it was killed.
    if (backup_is_newer || (has_newer && !manifest->clock.empty())) {
      LogWarning("{} is older than the store's other files", primary_.path);
      primary_.file.reset();
      ASSIGN_OR_RETURN(manifest,
                       RecoverManifest(directory_, backup_is_newer ? *backup : *manifest));
    }
  } else {
    if (!backup && !IsDamage(backup.error())) return Fail(backup.error());
    if (Exists(primary_.path)) LogWarning("{}", manifest.error().message);
    ASSIGN_OR_RETURN(manifest, RecoverManifest(directory_, backup.value_or(Manifest())));
  }
  last_id_ = manifest->last_id;
  state_ = std::make_shared<const Manifest>(*std::move(manifest));
  return RepairIfTouched(primary_);
}

Result<Manifest> ManifestWriter::Open(Copy& copy) const {
  ASSIGN_OR_RETURN(Partition file, Partition::Open(copy.path, Mode::kDurable, kManifestMagic));
  ASSIGN_OR_RETURN(Manifest manifest, ReadManifest(file, directory_));
  // The journal keeps its blocks, so that parts can be struck off when the disk is full.
  RETURN_IF_ERROR(file.database().RunScript("PRAGMA journal_mode = PERSIST"));
  copy.file = std::move(file);
  copy.stamp = StampOf(copy.path);
  return manifest;
}

Result<> ManifestWriter::Rewrite(Copy& copy) {
  copy.file.reset();
  if (!Exists(directory_)) {
    ASSIGN_OR_RETURN(const bool locked, LockDirectory(directory_));
    if (!locked) return Fail("{} was deleted, and another writer has made it anew", directory_);
  }
  const bool is_primary = &copy == &primary_;
  const bool is_repair = Exists(copy.path) || (is_primary && !state_->parts.empty());
  const std::string temp = copy.path + ".draft";
  Result<> written;
  for (const std::string& names : {(is_primary ? backup_ : primary_).path, copy.path, {}}) {
    if (names.empty() && is_repair) LogWarning("late names are lost; run `symbols add` again");
    written = WriteManifestFile(temp, *state_, names);
    if (written || !IsDamage(written.error())) break;
  }
  if (!written) {
    RemoveDatabase(temp);
    return written;
  }
  // A link, so that readers never find the file missing.
  const std::string aside = fmt::format("{}{}", copy.path, kDamagedSuffix);
  unlink(aside.c_str());
  std::ignore = link(copy.path.c_str(), aside.c_str());
  RETURN_IF_ERROR(InstallDatabase(temp, copy.path));
  RETURN_IF_ERROR(Open(copy));
  if (is_repair) LogWarning("rebuilt {}", copy.path);
  return {};
}

Result<> ManifestWriter::RepairIfTouched(Copy& copy) {
  if (&copy == &primary_ && damage_.Remove(DamageList::kManifest)) copy.file.reset();
  if (copy.file && StampOf(copy.path) == copy.stamp) return {};
  if (copy.file) LogWarning("{} is damaged: another program changed or deleted it", copy.path);
  return Rewrite(copy);
}

Result<> ManifestWriter::Repair() {
  const std::scoped_lock lock(mutex_);
  return RepairIfTouched(primary_);
}

Result<> ManifestWriter::Commit(Copy& copy, const std::function<Result<>(Partition&)>& change) {
  for (bool first = true;; first = false) {
    RETURN_IF_ERROR(RepairIfTouched(copy));
    Result<> result = copy.file->database().Transaction([&] { return change(*copy.file); });
    copy.stamp = StampOf(copy.path);
    if (result || !first || !IsDamage(result.error())) return result;
    LogWarning("{}", result.error().message);
    copy.file.reset();
  }
}

std::shared_ptr<const Manifest> ManifestWriter::state() {
  const std::scoped_lock lock(mutex_);
  return state_;
}

Result<> ManifestWriter::Update(const std::function<void(Manifest&)>& change) {
  const std::scoped_lock lock(mutex_);
  Manifest next = *state_;
  change(next);
  if (next == *state_ && !file_may_differ_) return {};
  // Not `last_id_`: a head that is yet to be listed must look new to HasNewerFiles.
  if (!next.parts.empty()) next.last_id = std::max(next.last_id, next.parts.back().id);
  const auto write = [&](Partition& file) { return WriteManifest(file, next); };
  const Result<> written = Commit(primary_, write);
  file_may_differ_ = !written;
  if (!written) return written;
  // A backup that lags is checked against the files before it is used.
  std::ignore = Commit(backup_, write);
  state_ = std::make_shared<const Manifest>(std::move(next));
  return {};
}

Result<> ManifestWriter::UpdateNames(const std::function<Result<>(Partition&)>& change) {
  const std::scoped_lock lock(mutex_);
  RETURN_IF_ERROR(Commit(primary_, change));
  return Commit(backup_, change);
}

Part ManifestWriter::NextPart(Part::Kind kind) {
  const std::scoped_lock lock(mutex_);
  Part part{.id = ++last_id_, .kind = kind};
  part.path = fmt::format("{}/{}", directory_, PartName(part));
  return part;
}

Result<std::pair<Part, Partition>> ManifestWriter::AddHead() {
  const std::scoped_lock lock(mutex_);
  RETURN_IF_ERROR(RepairIfTouched(primary_));
  const Part part = NextPart(Part::Kind::kHead);
  const auto create = [&]() -> Result<Partition> {
    ASSIGN_OR_RETURN(Partition partition, CreateHead(part.path, Mode::kDurable));
    RETURN_IF_ERROR(SyncPath(directory_));
    RETURN_IF_ERROR(Update([&](Manifest& manifest) { manifest.Put(part); }));
    return partition;
  };
  Result<Partition> partition = create();
  if (partition) return std::pair(part, *std::move(partition));
  if (!file_may_differ_) RemoveDatabase(part.path);
  return Fail(partition.error());
}

Result<> ManifestWriter::RestoreFirstPage(const Part& head) {
  // See "The Database Header" in SQLite's file format.
  constexpr std::size_t kPageSize = 4096;
  constexpr std::size_t kPageCountOffset = 28;
  const std::string model = TempPath(NextPart(Part::Kind::kHead));
  RETURN_IF_ERROR(CreateHead(model, Mode::kScratch));
  ASSIGN_OR_RETURN(std::string page, ReadFile(model));
  page.resize(kPageSize);
  page.replace(kPageCountOffset, 4, 4, '\0');  // Then the file's size counts.
  ASSIGN_OR_RETURN(const UniqueFd file, OpenFile(head.path, O_WRONLY | O_NOFOLLOW));
  RETURN_IF_ERROR(WriteAll(file.get(), page));
  RETURN_IF_ERROR(Partition::Open(head.path, Mode::kRead));
  return SyncPath(head.path);
}

Result<Part> ManifestWriter::AddTempFile(Part::Kind kind) {
  Part part = NextPart(kind);
  RETURN_IF_ERROR(CreateStoreFile(TempPath(part)));
  return part;
}

std::uint64_t ManifestWriter::RemoveObsoleteFiles(bool even_pinned) {
  const std::scoped_lock lock(mutex_);
  // Unless this succeeds, the file may list parts that `state_` does not.
  const bool list_is_known = Update([](Manifest&) {}).has_value();
  const Pins pins(directory_);
  std::uint64_t pinned_bytes = 0;
  for (const std::string& name : ListDirectory(directory_).value_or(std::vector<std::string>())) {
    const std::optional<Part> file =
        ParsePartName(name.substr(0, name.find_first_of(".-", name.find('.') + 1)));
    if (!file || (!list_is_known && name == PartName(*file))) continue;
    const std::string path = fmt::format("{}/{}", directory_, name);
    const Part* listed = state_->Find(file->id);
    if (listed != nullptr && listed->state != Part::State::kDropped) {
      if (listed->state == Part::State::kDamaged && path == listed->path) {
        std::rename(path.c_str(), fmt::format("{}{}", path, kDamagedSuffix).c_str());
      }
    } else if (!even_pinned && pins.IsPinnedByOthers(file->id)) {
      pinned_bytes += FileSize(path);
    } else {
      unlink(path.c_str());
    }
  }
  return pinned_bytes;
}

std::uint64_t ManifestWriter::DiskBytes() const {
  std::uint64_t bytes = 0;
  for (const std::string& name : ListDirectory(directory_).value_or(std::vector<std::string>())) {
    bytes += FileSize(fmt::format("{}/{}", directory_, name));
  }
  return bytes;
}

}  // namespace pilotlight::store
