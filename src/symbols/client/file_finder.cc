#include "symbols/client/file_finder.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/bytes.h"
#include "base/hash.h"
#include "symbols/client/debuginfod.h"
#include "symbols/image_header.h"

namespace pilotlight::symbols {
namespace {

using Kind = FileRequest::Kind;

UniqueFd OpenElfIn(int root_fd, const std::string& path) {
  UniqueFd fd = OpenInRoot(root_fd, path).value_or(UniqueFd());
  std::array<char, SELFMAG> magic{};
  const bool is_elf = fd && pread(fd.get(), magic.data(), SELFMAG, 0) == SELFMAG &&
                      std::string_view(magic.data(), SELFMAG) == ELFMAG;
  return is_elf ? std::move(fd) : UniqueFd();
}

UniqueFd OpenElfBelow(const std::string& directory, const std::string& path) {
  const Result<UniqueFd> root = OpenFile(directory, O_PATH | O_DIRECTORY);
  return root ? OpenElfIn(root->get(), path) : UniqueFd();
}

}  // namespace

std::uint64_t FingerprintOf(int fd) {
  constexpr off_t kSmallFile = 64 << 10;
  constexpr off_t kHeaders = 4 << 10;
  struct stat status{};
  if (fstat(fd, &status) != 0) return 0;
  // Content alone tells small files apart, and the vdso's copy is a new file every time.
  const bool is_small = status.st_size <= kSmallFile;
  std::string start(is_small ? status.st_size : kHeaders, '\0');
  if (pread(fd, start.data(), start.size(), 0) < 0) return 0;
  ByteWriter facts;
  if (!is_small) {
    facts.Fixed(status.st_ino);
    facts.Fixed(status.st_size);
    facts.Fixed(status.st_mtim);
    facts.Fixed(status.st_ctim);
  }
  return Hash64(facts.bytes(), Hash64(start));
}

UniqueFd FileFinder::Answer(const FileRequest& request) {
  constexpr std::size_t kMaxRequests = 1 << 16;
  if (dependencies_.size() >= kMaxRequests || request.name.size() >= PATH_MAX) return {};
  UniqueFd fd = Open(request);
  dependencies_.emplace_back(request, FingerprintOf(fd.get()));
  return fd;
}

bool FileFinder::AreCurrent(std::span<const Dependency> dependencies) const {
  return std::ranges::all_of(dependencies, [&](const Dependency& dependency) {
    return FingerprintOf(Open(dependency.request).get()) == dependency.fingerprint;
  });
}

UniqueFd FileFinder::Open(const FileRequest& request) const {
  const auto& [kind, name] = request;
  if (kind == Kind::kPath) {
    return OpenInBinarysRoot(name.starts_with('/') ? name : BinarysDirectory() + name);
  }
  if (kind == Kind::kDebugLink)
    return OpenInBinarysRoot("/usr/lib/debug/" + BinarysDirectory() + name);
  return IsFileId(name) ? OpenById(kind, name) : UniqueFd();
}

UniqueFd FileFinder::OpenById(Kind kind, const std::string& id) const {
  if (kind == Kind::kDebuginfod) return may_download_ ? FetchDebugFile(id) : UniqueFd();
  if (kind == Kind::kAdded) {
    for (const std::string& directory : added_dirs_) {
      if (UniqueFd fd = OpenElfBelow(directory, id + ".debug")) return fd;
    }
    return {};
  }
  const std::string path =
      fmt::format("/usr/lib/debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2));
  UniqueFd fd = OpenInBinarysRoot(path);
  return fd || binary_.root_fd < 0 ? std::move(fd) : OpenElfBelow("/", path);
}

UniqueFd FileFinder::OpenInBinarysRoot(const std::string& path) const {
  return binary_.root_fd >= 0 ? OpenElfIn(binary_.root_fd, path) : OpenElfBelow("/", path);
}

// Ends with a slash.
std::string FileFinder::BinarysDirectory() const {
  std::string path = binary_.path;
  if (std::array<char, PATH_MAX> real;
      binary_.root_fd < 0 && realpath(path.c_str(), real.data()) != nullptr) {
    path = real.data();
  }
  return path.substr(0, path.rfind('/') + 1);
}

}  // namespace pilotlight::symbols
