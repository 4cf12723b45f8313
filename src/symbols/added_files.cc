#include "symbols/added_files.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <cerrno>
#include <tuple>

#include "base/file.h"
#include "base/safe_path.h"
#include "symbols/image_header.h"

namespace pilotlight {
namespace {

// Root may be writing into a user's store, and what it adds there must be that user's.
Result<UniqueFd> OpenForOwner(const std::string& path, struct stat& owner) {
  const bool is_new = access(path.c_str(), F_OK) != 0;
  ASSIGN_OR_RETURN(UniqueFd directory, MakeDirectorySafely(path));
  if (fstatat(directory.get(), is_new ? ".." : ".", &owner, 0) != 0)
    return FailErrno(errno, "cannot examine {}", path);
  if (is_new) std::ignore = fchown(directory.get(), owner.st_uid, owner.st_gid);
  return directory;
}

bool Copy(int from, int to) {
  constexpr std::size_t kChunk = 1 << 30;
  for (off_t offset = 0;;) {
    const ssize_t count = TEMP_FAILURE_RETRY(sendfile(to, from, &offset, kChunk));
    if (count <= 0) return count == 0 && fsync(to) == 0;
  }
}

Result<UniqueFd> OpenRegularFile(const std::string& path) {
  ASSIGN_OR_RETURN(const UniqueFd found, OpenFile(path, O_PATH));
  return ReopenRegularFile(found.get());
}

}  // namespace

Result<> KeepAddedFile(const std::string& directory, int fd, const Image& image) {
  struct stat owner{};
  ASSIGN_OR_RETURN(const UniqueFd opened, OpenForOwner(directory, owner));
  const int folder = opened.get();
  const std::string unfinished = fmt::format("{}.{}.unfinished", image.file_id, ToNanos(Now()));
  const UniqueFd copy(
      openat(folder, unfinished.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (copy) std::ignore = fchown(copy.get(), owner.st_uid, owner.st_gid);
  const auto publish = [&](std::string_view suffix, bool replaces) {
    const std::string name = image.file_id + std::string(suffix);
    if (replaces) unlinkat(folder, name.c_str(), 0);
    return linkat(folder, unfinished.c_str(), folder, name.c_str(), 0) == 0 || errno == EEXIST;
  };
  const bool is_kept = copy && Copy(fd, copy.get()) &&
                       (image.detail == Image::Detail::kExports ||
                        publish(".debug", image.detail == Image::Detail::kLines)) &&
                       (!image.has_code || publish(".code", false));
  const int error = errno;
  unlinkat(folder, unfinished.c_str(), 0);
  if (!is_kept) return FailErrno(error, "cannot keep a copy in {}", directory);
  return {};
}

Result<FoundBinary> FindBinary(SymbolWorker& worker, const std::string& file_id,
                               const std::string& recorded_path,
                               std::span<const std::string> added_dirs) {
  std::vector<std::string> paths = {recorded_path};
  for (const std::string& directory : added_dirs) {
    if (symbols::IsFileId(file_id)) paths.push_back(fmt::format("{}/{}.code", directory, file_id));
  }
  bool is_replaced = false;
  for (const std::string& path : paths) {
    Result<UniqueFd> fd = OpenRegularFile(path);
    if (!fd) continue;
    Result<Image> image = worker.LoadImage({.fd = fd->get(), .path = path});
    if (image && image->has_code && image->file_id == file_id)
      return FoundBinary{*std::move(fd), path, *std::move(image)};
    is_replaced |= path == recorded_path;
  }
  return Fail(ErrorCode::kNotFound, "{} {}; give the build with id {} to `pilotlight symbols add`",
              recorded_path,
              is_replaced ? "is not the file that was profiled" : "cannot be read here", file_id);
}

}  // namespace pilotlight
