#include "base/file.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>

namespace pilotlight {
namespace {

Result<std::size_t> ReadSome(int fd, std::span<char> buffer) {
  const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()));
  if (count < 0) return FailErrno(errno, "cannot read");
  return count;
}

}  // namespace

Result<UniqueFd> OpenFile(const std::string& path, int flags, mode_t mode) {
  UniqueFd fd(TEMP_FAILURE_RETRY(open(path.c_str(), flags | O_CLOEXEC, mode)));
  if (!fd) return FailErrno(errno, "cannot open {}", path);
  return fd;
}

Result<UniqueFd> OpenInRoot(int root_fd, const std::string& path) {
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  const UniqueFd found(syscall(SYS_openat2, root_fd, path.c_str(), &how, sizeof how));
  if (!found) return FailErrno(errno, "cannot open {}", path);
  auto file = ReopenRegularFile(found.get());
  if (!file) return Fail(file.error().While(path));
  return file;
}

Result<UniqueFd> ReopenRegularFile(int path_fd) {
  struct stat status{};
  if (fstat(path_fd, &status) != 0) return FailErrno(errno, "cannot examine the file");
  if (!S_ISREG(status.st_mode)) return Fail(ErrorCode::kBadData, "not a regular file");
  // O_NONBLOCK: a lease on the file must not hold us up.
  return OpenFile(fmt::format("/proc/self/fd/{}", path_fd), O_RDONLY | O_NONBLOCK);
}

Result<std::string> ReadAll(int fd, std::size_t limit) {
  constexpr std::size_t kFirstRead = 4096;
  struct stat status{};
  const std::size_t expected = fstat(fd, &status) == 0 ? status.st_size : 0;
  std::string bytes(std::min(expected, limit) + kFirstRead, '\0');
  for (std::size_t size = 0;;) {
    if (size == bytes.size()) bytes.resize(size * 2);
    ASSIGN_OR_RETURN(const std::size_t count, ReadSome(fd, std::span(bytes).subspan(size)));
    size += count;
    if (size > limit) return Fail(ErrorCode::kTooLarge, "longer than {} bytes", limit);
    if (count == 0) {
      bytes.resize(size);
      return bytes;
    }
  }
}

Result<std::string> ReadFile(const std::string& path, std::size_t limit) {
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(path, O_RDONLY));
  auto bytes = ReadAll(fd.get(), limit);
  if (!bytes) return Fail(bytes.error().While(path));
  return bytes;
}

Result<bool> ReadExactly(int fd, std::span<char> buffer) {
  for (std::size_t size = 0; size < buffer.size();) {
    ASSIGN_OR_RETURN(const std::size_t count, ReadSome(fd, buffer.subspan(size)));
    if (count == 0 && size == 0) return false;
    if (count == 0) return Fail(ErrorCode::kBadData, "ended {} bytes early", buffer.size() - size);
    size += count;
  }
  return true;
}

Result<> WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (count < 0) return FailErrno(errno, "cannot write");
    bytes.remove_prefix(count);
  }
  return {};
}

Result<MappedFile> MappedFile::Map(int fd) {
  struct stat status{};
  if (fstat(fd, &status) != 0) return FailErrno(errno, "cannot examine the file");
  MappedFile file;
  if (status.st_size == 0) return file;
  void* start = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
  if (start == MAP_FAILED) return FailErrno(errno, "cannot map the file");
  file.bytes_ = {static_cast<const char*>(start), static_cast<std::size_t>(status.st_size)};
  return file;
}

void MappedFile::Evict() const {
  if (!bytes_.empty()) madvise(const_cast<char*>(bytes_.data()), bytes_.size(), MADV_DONTNEED);
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

}  // namespace pilotlight
