#include "base/safe_path.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <vector>

#include "base/file.h"
#include "base/text.h"
#include "base/users.h"

namespace pilotlight {
namespace {

constexpr int kMaxLinks = 40;  // As in the kernel.

// A name in a directory, and what has that name, if anything. Descriptors are O_PATH.
struct Entry {
  UniqueFd directory;
  std::string name;
  UniqueFd file;
  struct stat status{};
  bool is_open_file = false;  // Reached through /proc, so `name` is not the file's own.
};

Result<UniqueFd> OpenAt(int directory, const std::string& name, int flags, mode_t mode = 0) {
  UniqueFd fd(TEMP_FAILURE_RETRY(openat(directory, name.c_str(), flags | O_CLOEXEC, mode)));
  if (!fd) return FailErrno(errno, "cannot open {}", name);
  return fd;
}

Result<std::string> ReadLinkAt(int directory, const std::string& name) {
  std::array<char, PATH_MAX> target{};
  const ssize_t size = readlinkat(directory, name.c_str(), target.data(), target.size());
  if (size < 0) return FailErrno(errno, "cannot read a link");
  return std::string(target.data(), size);
}

// Root does not go by the entry's owner, since others can move or hard-link one of root's.
bool MayBePlanted(const Entry& entry) {
  struct stat directory{};
  if (fstat(entry.directory.get(), &directory) != 0) return true;
  if (!OthersCanWrite(directory)) return false;
  if (geteuid() == 0 && (S_ISLNK(entry.status.st_mode) || entry.status.st_nlink > 1)) return true;
  return !IsTrustedUser(entry.status.st_uid) &&
         (geteuid() == 0 || entry.status.st_uid != directory.st_uid);
}

std::unexpected<Error> Planted(const Entry& entry) {
  return Fail(ErrorCode::kDenied, "{}/{} is {} that another user could have planted",
              PathOfDescriptor(entry.directory.get()).value_or("."), entry.name,
              S_ISLNK(entry.status.st_mode) ? "a link" : "a special file");
}

bool IsInProc(int directory) {
  struct statfs system{};
  return fstatfs(directory, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

// Goes a name at a time, by descriptor, so nothing can be swapped between a check and its use.
class PathWalk {
 public:
  enum class Missing { kLastMayBe, kMakeDirectories };

  static Result<Entry> To(const std::string& path, Missing missing) {
    if (path.empty()) return FailErrno(ENOENT, "cannot open ''");
    PathWalk walk;
    RETURN_IF_ERROR(walk.Enter(path, AT_FDCWD));
    while (!walk.ahead_.empty()) {
      if (!walk.at_.file) return FailErrno(ENOENT, "cannot open {}", walk.at_.name);
      RETURN_IF_ERROR(walk.Step(missing));
    }
    return std::move(walk.at_);
  }

 private:
  Result<> Enter(std::string_view path, int base) {
    const auto names = SplitText(path, '/');
    if (path.ends_with('/')) ahead_.emplace_back(".");
    ahead_.insert(ahead_.end(), names.rbegin(), names.rend());
    ASSIGN_OR_RETURN(at_.file, OpenAt(base, path.starts_with('/') ? "/" : ".", O_PATH));
    return {};
  }

  Result<> Step(Missing missing) {
    at_ = {.directory = std::move(at_.file), .name = std::move(ahead_.back())};
    ahead_.pop_back();
    RETURN_IF_ERROR(Look(O_NOFOLLOW));
    if (!at_.file && missing == Missing::kMakeDirectories) {
      RETURN_IF_ERROR(MakeDirectory());
      RETURN_IF_ERROR(Look(O_NOFOLLOW));
    }
    if (!at_.file || !S_ISLNK(at_.status.st_mode)) return {};
    // Only the kernel makes these, and only it can follow one to a pipe or into a container.
    if (IsInProc(at_.directory.get())) {
      at_.is_open_file = true;
      return Look(0);
    }
    if (MayBePlanted(at_)) return Planted(at_);
    if (++links_ > kMaxLinks) return FailErrno(ELOOP, "cannot open {}", at_.name);
    ASSIGN_OR_RETURN(const std::string target, ReadLinkAt(at_.file.get(), ""));
    return Enter(target, at_.directory.get());
  }

  Result<> Look(int flags) {
    at_.file.Reset(openat(at_.directory.get(), at_.name.c_str(), O_PATH | O_CLOEXEC | flags));
    if (at_.file ? fstat(at_.file.get(), &at_.status) == 0 : errno == ENOENT) return {};
    return FailErrno(errno, "cannot open {}", at_.name);
  }

  Result<> MakeDirectory() const {
    if (mkdirat(at_.directory.get(), at_.name.c_str(), 0700) != 0 && errno != EEXIST) {
      return FailErrno(errno, "cannot create {}", at_.name);
    }
    if (const auto parent = OpenAt(at_.directory.get(), ".", O_RDONLY)) fsync(parent->get());
    return {};
  }

  Entry at_;
  std::vector<std::string> ahead_;  // The next name is last.
  int links_ = 0;
};

// Names the whole path in place of the part that failed.
std::unexpected<Error> FailOn(const Error& error, std::string_view verb, std::string_view path) {
  return error.system_error == 0 ? Fail(error)
                                 : FailErrno(error.system_error, "cannot {} {}", verb, path);
}

Result<> Replace(const Entry& entry, std::string_view bytes) {
  const int directory = entry.directory.get();
  const std::string unfinished = fmt::format("{}.{}.part", entry.name, getpid());
  const mode_t mode = entry.file ? entry.status.st_mode & 0777 : 0666;
  const auto file = OpenAt(directory, unfinished, O_WRONLY | O_CREAT | O_EXCL, mode);
  if (!file) return FailOn(file.error(), "create", "it");
  Result<> saved = WriteAll(file->get(), bytes);
  if (saved && renameat(directory, unfinished.c_str(), directory, entry.name.c_str()) != 0) {
    saved = FailErrno(errno, "cannot replace it");
  }
  if (!saved) unlinkat(directory, unfinished.c_str(), 0);
  return saved;
}

}  // namespace

Result<UniqueFd> MakeDirectorySafely(const std::string& path) {
  const auto entry = PathWalk::To(path, PathWalk::Missing::kMakeDirectories);
  if (!entry) return FailOn(entry.error(), "create", path);
  auto directory = OpenAt(entry->file.get(), ".", O_RDONLY | O_DIRECTORY);
  if (!directory) return FailOn(directory.error(), "open", path);
  return directory;
}

Result<std::string> ResolveSafely(const std::string& path) {
  const auto entry = PathWalk::To(path, PathWalk::Missing::kLastMayBe);
  if (!entry) return FailOn(entry.error(), "open", path);
  if (!entry->file) return FailErrno(ENOENT, "cannot open {}", path);
  return PathOfDescriptor(entry->file.get());
}

Result<std::string> PathOfDescriptor(int fd) {
  return ReadLinkAt(AT_FDCWD, fmt::format("/proc/self/fd/{}", fd));
}

Result<> SaveSafely(const std::string& path, std::string_view bytes) {
  const auto entry = PathWalk::To(path, PathWalk::Missing::kLastMayBe);
  if (!entry) return FailOn(entry.error(), "create", "it");
  if (!entry->is_open_file) {
    if (!entry->file || S_ISREG(entry->status.st_mode)) return Replace(*entry, bytes);
    if (!S_ISDIR(entry->status.st_mode) && MayBePlanted(*entry)) return Planted(*entry);
  }
  const auto file =
      OpenFile(fmt::format("/proc/self/fd/{}", entry->file.get()), O_WRONLY | O_TRUNC);
  if (!file) return FailOn(file.error(), "open", "it");
  return WriteAll(file->get(), bytes);
}

}  // namespace pilotlight
