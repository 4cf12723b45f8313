#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "store/sqlite/read/manifest.h"

namespace pilotlight::store {

// The writer's hold on a store's manifest and files. The manifest decides what is part of the
// store: a file is written before it is listed, and deleted after it no longer is. Safe from any
// thread.
class Ledger {
 public:
  // Creates a manifest if there is none, and rebuilds a damaged one from the parts. `directory` has
  // no links in it, and is locked.
  static Result<std::unique_ptr<Ledger>> Open(const std::string& directory);

  Ledger(std::string directory, Partition manifest)
      : directory_(std::move(directory)), manifest_(std::move(manifest)) {}

  // As of the last change, and without what the heads hold.
  std::shared_ptr<const Snapshot> state();

  // Runs `change` on the manifest, as one transaction.
  Result<> Change(const std::function<Result<>(Partition& manifest)>& change);

  // Creates a head and lists it.
  Result<std::pair<Part, Partition>> AddHead();
  // Creates an empty file for a part, at DraftPath. It becomes the part with InstallDatabase.
  Result<Part> AddDraft(Part::Kind kind);
  static std::string DraftPath(const Part& part) { return part.path + ".draft"; }

  // Deletes the files that are not listed, and sets aside the damaged. No draft may be in use.
  void Sweep();
  std::uint64_t DiskBytes() const;

 private:
  Part NextPart(Part::Kind kind);
  Result<> Reload();

  const std::string directory_;
  std::recursive_mutex mutex_;
  Partition manifest_;
  std::shared_ptr<const Snapshot> state_;
  std::int64_t last_id_ = 0;
};

// The entry for a finished file of samples or rollups.
Result<Part> DescribePart(Part part, Partition& partition);

}  // namespace pilotlight::store
