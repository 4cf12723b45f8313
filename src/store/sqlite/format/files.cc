#include "store/sqlite/format/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <cerrno>
#include <cstdio>
#include <tuple>

#include "base/file.h"
#include "base/text.h"
#include "base/users.h"

namespace pilotlight::store {

std::unexpected<Error> FileError(int number, std::string_view verb, std::string_view path) {
  Error error = FailErrno(number, "cannot {} {}", verb, path).error();
  switch (number) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      error.code = ErrorCode::kUnavailable;
      return Fail(error.Advise("free some disk space"));
    case EIO:
    case EMFILE:
    case ENFILE:
    case ENOMEM:
      error.code = ErrorCode::kUnavailable;
      return Fail(error);
    case EACCES:
    case EPERM:
    case EROFS:
      error.code = ErrorCode::kDenied;
      return Fail(error.Advise(verb == "read" ? "run as its owner or with sudo"
                                              : "choose a place that you may write to"));
    case ENOENT:
      error.code = ErrorCode::kNotFound;
      return Fail(error.Advise("check the path"));
    default:
      return Fail(error.Advise("check the path"));
  }
}

std::unexpected<Error> PathError(const Error& error, std::string_view verb, std::string_view path) {
  if (error.system_error != 0) return FileError(error.system_error, verb, path);
  return Fail(error.Advise("give the path without the link"));
}

Error AsStoreFault(Error error) {
  if (error.code == ErrorCode::kNotFound) error.code = ErrorCode::kDamaged;
  if (error.code == ErrorCode::kDenied) error.code = ErrorCode::kUnavailable;
  return error;
}

std::string DirectoryOf(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, std::max<std::size_t>(slash, 1));
}

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::uint64_t FileSize(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status.st_size : 0;
}

DiskSpace DiskSpaceAt(const std::string& path) {
  struct statvfs status{};
  // A tmpfs without a limit has no blocks.
  if (statvfs(path.c_str(), &status) != 0 || status.f_blocks == 0) return {};
  return {status.f_blocks * status.f_frsize, status.f_bavail * status.f_frsize};
}

Result<std::vector<std::string>> ListDirectory(const std::string& path) {
  DIR* directory = opendir(path.c_str());
  if (directory == nullptr) return FileError(errno, "read", path);
  std::vector<std::string> names;
  while (const dirent* entry = readdir(directory)) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  closedir(directory);
  return names;
}

Result<UniqueFd> CreateFile(const std::string& path) {
  UniqueFd fd(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!fd) return FileError(errno, "create", path);
  return fd;
}

void GiveToDirectoryOwner(const std::string& path) {
  if (geteuid() != 0) return;
  // That owner may have put a link of either kind in the file's place by now.
  const UniqueFd directory = OpenFile(DirectoryOf(path), O_PATH).value_or(UniqueFd());
  const std::string name(BaseName(path));
  const UniqueFd file(openat(directory.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  if (fstat(file.get(), &status) == 0 && status.st_nlink == 1 &&
      fstat(directory.get(), &status) == 0) {
    std::ignore = fchownat(file.get(), "", status.st_uid, status.st_gid, AT_EMPTY_PATH);
  }
}

Result<> ClaimJournal(const std::string& path) {
  struct stat directory{};
  struct stat database{};
  if (stat(DirectoryOf(path).c_str(), &directory) != 0 || !OthersCanWrite(directory) ||
      lstat(path.c_str(), &database) != 0) {
    return {};
  }
  const std::string name = JournalOf(path);
  if (const auto created = CreateFile(name)) {
    std::ignore = fchown(created->get(), database.st_uid, database.st_gid);
    return {};
  }
  struct stat journal{};
  if (lstat(name.c_str(), &journal) != 0 ||
      (S_ISREG(journal.st_mode) && journal.st_nlink == 1 &&
       (journal.st_uid == database.st_uid || IsTrustedUser(journal.st_uid)))) {
    return {};
  }
  return Fail(ErrorCode::kDenied, "another user could have planted {}; remove it", name);
}

Result<> CopyFile(const std::string& from, const std::string& to) {
  ASSIGN_OR_RETURN(const UniqueFd source, OpenFile(from, O_RDONLY));
  ASSIGN_OR_RETURN(const UniqueFd target, CreateFile(to));
  while (const ssize_t count = sendfile(target.get(), source.get(), nullptr, 1 << 30)) {
    if (count < 0 && errno != EINTR) return FileError(errno, "write", to);
  }
  return {};
}

Result<> SyncPath(const std::string& path) {
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // A directory may be writable but not readable, and some file systems cannot sync one.
  if (fd ? fsync(fd.get()) == 0 || errno == EINVAL : errno == EACCES) return {};
  return FileError(errno, "write", path);
}

Result<> InstallDatabase(const std::string& from, const std::string& to) {
  RETURN_IF_ERROR(SyncPath(from));
  // The old file's journal would be played into the new one.
  if (unlink(JournalOf(to).c_str()) != 0 && errno != ENOENT) {
    return FileError(errno, "remove", JournalOf(to));
  }
  if (rename(from.c_str(), to.c_str()) != 0) return FileError(errno, "create", to);
  return SyncPath(DirectoryOf(to));
}

void RemoveDatabase(const std::string& path) {
  unlink(path.c_str());
  unlink(JournalOf(path).c_str());
}

}  // namespace pilotlight::store
