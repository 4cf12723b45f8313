#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "base/unique_fd.h"
#include "store/sqlite/format/manifest.h"
#include "store/sqlite/read/damage_list.h"

namespace pilotlight::store {

// The one writer's hold on a store: the directory's lock, the manifest and the list of files. A
// file is written before it is listed, and deleted after it no longer is. The manifest is kept in
// memory and in two files, so that either can be written anew. Safe from any thread.
class ManifestWriter {
 public:
  // Creates the store if need be. Gives null if another writer has it.
  static Result<std::unique_ptr<ManifestWriter>> TryOpen(std::string directory);

  // Absolute, and without links.
  const std::string& directory() const { return directory_; }
  DamageList& damage() { return damage_; }
  // The pointer changes with every update.
  std::shared_ptr<const Manifest> state();

  // Each is one durable transaction. UpdateNames may run `change` more than once.
  Result<> Update(const std::function<void(Manifest&)>& change);
  Result<> UpdateNames(const std::function<Result<>(Partition&)>& change);
  // Writes the manifest anew if it is on the damage list, or if another has touched it.
  Result<> Repair();

  // With a new id, and no file yet.
  Part NextPart(Part::Kind kind);
  // Creates a head and lists it.
  Result<std::pair<Part, Partition>> AddHead();
  // Gives a closed head that does not open a new first page, which holds only what all heads share.
  // Fails if it still does not open.
  Result<> RestoreFirstPage(const Part& head);
  // Creates an empty file for a part, at TempPath. It becomes the part with InstallDatabase.
  Result<Part> AddTempFile(Part::Kind kind);
  static std::string TempPath(const Part& part) { return part.path + ".draft"; }

  // Deletes the files that are not listed, and sets aside the damaged. No temporary file may be in
  // use. Gives the bytes of those that it left because a reader has them pinned.
  std::uint64_t RemoveObsoleteFiles(bool even_pinned = false);
  std::uint64_t DiskBytes() const;

 private:
  // One of the manifest's two files.
  struct Copy {
    std::string path;
    std::optional<Partition> file;      // Unless it must be written anew.
    std::array<std::int64_t, 3> stamp;  // Its inode, size and time after our last write.
  };

  ManifestWriter() = default;
  // False if another writer has the lock.
  Result<bool> LockDirectory(const std::string& directory);
  Result<> Load();
  Result<Manifest> Open(Copy& copy) const;
  Result<> Rewrite(Copy& copy);
  Result<> RepairIfTouched(Copy& copy);
  Result<> Commit(Copy& copy, const std::function<Result<>(Partition&)>& change);

  std::string directory_;
  UniqueFd lock_;
  DamageList damage_;
  std::recursive_mutex mutex_;
  Copy primary_, backup_;
  std::shared_ptr<const Manifest> state_;
  // After a failed update: a commit whose last sync fails has happened all the same.
  bool file_may_differ_ = false;
  std::int64_t last_id_ = 0;
};

}  // namespace pilotlight::store
