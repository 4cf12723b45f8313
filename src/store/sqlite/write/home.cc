#include "store/sqlite/write/home.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "base/safe_path.h"
#include "store/sqlite/format/files.h"

namespace pilotlight::store {

Result<std::optional<Home>> TryOpenHome(std::string directory) {
  while (directory.size() > 1 && directory.ends_with('/')) directory.pop_back();
  Result<UniqueFd> opened = MakeDirectorySafely(directory);
  if (!opened && opened.error().system_error == ENOTDIR && Exists(directory)) {
    return Fail("{} is a file, and a store is a directory; choose another path", directory);
  }
  if (!opened) return PathError(opened.error(), Exists(directory) ? "write" : "create", directory);
  Home home{.lock = *std::move(opened)};
  ASSIGN_OR_RETURN(home.path, PathOfDescriptor(home.lock.get()));
  if (faccessat(home.lock.get(), ".", W_OK, AT_EACCESS) != 0) {
    return FileError(errno, "write", directory);
  }
  if (flock(home.lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) return std::nullopt;
    return FileError(errno, "lock", directory);
  }
  ASSIGN_OR_RETURN(home.ledger, Ledger::Open(home.path));
  return home;
}

std::unexpected<Error> InUse(const std::string& directory) {
  return Fail(ErrorCode::kUnavailable,
              "{} is locked: another pilotlight is already writing there; stop it, or choose "
              "another directory with --data",
              directory);
}

Result<> RememberOptions(Home& home, const StoreOptions& options) {
  Result<> kept = home.ledger->Change([&](Partition& manifest) -> Result<> {
    RETURN_IF_ERROR(PutSetting(manifest, setting::kRetention, options.retention.count()));
    RETURN_IF_ERROR(PutSetting(manifest, setting::kRawRetention, options.raw_retention.count()));
    return PutSetting(manifest, setting::kMaxDisk, options.max_disk);
  });
  // A full disk must not keep the store from serving reads.
  if (!kept && kept.error().code == ErrorCode::kUnavailable) return {};
  return kept;
}

Result<StoreOptions> RecallOptions(Home& home) {
  StoreOptions options;
  const auto recall = [&](Partition& manifest) -> Result<> {
    for (const auto& [name, span] : {std::pair(setting::kRetention, &options.retention),
                                     {setting::kRawRetention, &options.raw_retention}}) {
      ASSIGN_OR_RETURN(const std::int64_t nanos, GetSetting(manifest, name, span->count()));
      *span = Duration(nanos);
    }
    ASSIGN_OR_RETURN(options.max_disk, GetSetting(manifest, setting::kMaxDisk, 0));
    return {};
  };
  RETURN_IF_ERROR(home.ledger->Change(recall));
  return options;
}

}  // namespace pilotlight::store
