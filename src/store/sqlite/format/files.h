#pragma once

// The file operations that the store needs besides SQLite's.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/unique_fd.h"

namespace pilotlight::store {

// "cannot write x: No space left on device; ...", with the code and remedy that fit the errno.
std::unexpected<Error> FileError(int number, std::string_view verb, std::string_view path);
// The same for an error of base/safe_path.h.
std::unexpected<Error> PathError(const Error& error, std::string_view verb, std::string_view path);

// For a file that the store should have.
inline bool IsDamage(const Error& error) {
  return error.code == ErrorCode::kDamaged || error.code == ErrorCode::kNotFound;
}
// The error of a file operation, under a code that does not blame the request.
Error AsStoreFault(Error error);

inline std::string JournalOf(const std::string& path) { return path + "-journal"; }
std::string DirectoryOf(const std::string& path);

bool Exists(const std::string& path);
// Zero if there is no such file.
std::uint64_t FileSize(const std::string& path);
// Of the file system that holds `path`, in bytes. What only root may use is not available.
struct DiskSpace {
  std::uint64_t total = 0, available = UINT64_MAX;
};
DiskSpace DiskSpaceAt(const std::string& path);
Result<std::vector<std::string>> ListDirectory(const std::string& path);

// Creates an empty file for its owner alone, and never through a link.
Result<UniqueFd> CreateFile(const std::string& path);
// When root writes into someone's store, the files must stay that user's.
void GiveToDirectoryOwner(const std::string& path);
// Where others can write, makes the journal before they do, and refuses one that they have made.
// SQLite would fill it with our data, even if it is a hard link to some other file.
Result<> ClaimJournal(const std::string& path);
Result<> CopyFile(const std::string& from, const std::string& to);
// For a file or a directory.
Result<> SyncPath(const std::string& path);

// Puts a closed database in the place of `to`, durably.
Result<> InstallDatabase(const std::string& from, const std::string& to);
// Removes it with its journal, if they exist.
void RemoveDatabase(const std::string& path);

}  // namespace pilotlight::store
