#include "symbols/client/artifact_cache.h"

#include <dirent.h>
#include <fcntl.h>

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/hash.h"
#include "base/log.h"
#include "base/safe_path.h"
#include "symbols/elf/reading.h"

namespace pilotlight::symbols {
namespace {

constexpr std::string_view kSuffix = ".piece";
constexpr int kTrimsPerFilling = 8;
constexpr std::uint64_t kDiskBlock = 4096;

// A file is the artifact, its dependencies, and this. The checksum stands in for fsync.
struct Footer {
  std::uint64_t artifact_size;
  std::uint64_t checksum;
};

std::string EncodeDependencies(std::span<const Dependency> dependencies) {
  ByteWriter writer;
  for (const auto& [request, fingerprint] : dependencies) {
    writer.Fixed(request.kind);
    writer.String(request.name);
    writer.Fixed(fingerprint);
  }
  return writer.Take();
}

std::vector<Dependency> DecodeDependencies(std::string_view bytes) {
  std::vector<Dependency> dependencies;
  for (ByteReader reader(bytes); !reader.rest().empty();) {
    dependencies.push_back({{reader.Fixed<FileRequest::Kind>(), std::string(reader.String())},
                            reader.Fixed<std::uint64_t>()});
  }
  return dependencies;
}

Result<UniqueFd> OpenOwnDirectory(const std::string& path) {
  ASSIGN_OR_RETURN(UniqueFd fd, MakeDirectorySafely(path));
  struct stat status{};
  if (fstat(fd.get(), &status) != 0 || status.st_uid != geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return Fail(ErrorCode::kDenied, "another user can write to {}", path);
  }
  return fd;
}

}  // namespace

ArtifactCache::ArtifactCache(const std::string& directory, std::uint64_t max_bytes)
    : max_bytes_(max_bytes), bytes_since_trim_(max_bytes) {
  if (directory.empty()) return;
  Result<UniqueFd> opened = OpenOwnDirectory(directory);
  if (!opened) LogDebug("symbols are not cached: {}", opened.error().message);
  directory_ = std::move(opened).value_or(UniqueFd());
  program_ = FingerprintOf(OpenFile("/proc/self/exe", O_RDONLY).value_or(UniqueFd()).get());
}

std::string ArtifactCache::FileName(std::uint64_t binary, ArtifactId id) const {
  return fmt::format("{:016x}-{}-{}{}", MixHash(MixHash(0, program_), binary),
                     static_cast<int>(id.kind), id.group, kSuffix);
}

std::optional<Artifact> ArtifactCache::Load(std::uint64_t binary, ArtifactId id) const {
  if (!directory_) return std::nullopt;
  const UniqueFd fd(openat(directory_.get(), FileName(binary, id).c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) return std::nullopt;
  Artifact artifact{.file = MappedFile::Map(fd.get()).value_or(MappedFile()), .is_on_disk = true};
  std::string_view bytes = artifact.file.bytes();
  if (bytes.size() < sizeof(Footer)) return std::nullopt;
  const auto footer = ValueAt<Footer>(bytes, bytes.size() - sizeof(Footer));
  bytes.remove_suffix(sizeof footer);
  artifact.bytes = bytes.substr(0, footer.artifact_size);
  const std::string_view dependencies = bytes.substr(artifact.bytes.size());
  if (Hash64(dependencies, Hash64(artifact.bytes)) != footer.checksum) return std::nullopt;
  artifact.dependencies = DecodeDependencies(dependencies);
  futimens(fd.get(), nullptr);
  return artifact;
}

bool ArtifactCache::Save(std::uint64_t binary, ArtifactId id, const Artifact& artifact) {
  if (!directory_ || artifact.bytes.size() > max_bytes_ / 2) return false;
  const std::uint64_t on_disk = artifact.bytes.size() + kDiskBlock;
  bytes_since_trim_ += on_disk;
  if (bytes_since_trim_ >= max_bytes_ / kTrimsPerFilling) {
    bytes_since_trim_ = on_disk;
    RemoveLeastRecentlyUsed();
  }
  ByteWriter tail;
  tail.Append(EncodeDependencies(artifact.dependencies));
  tail.Fixed(Footer{artifact.bytes.size(), Hash64(tail.bytes(), Hash64(artifact.bytes))});
  // A file that others may have mapped is replaced, never rewritten.
  const std::string name = FileName(binary, id);
  const std::string unfinished = fmt::format("{}-{}-{}", gettid(), ToNanos(Now()), name);
  const int directory = directory_.get();
  const UniqueFd fd(
      openat(directory, unfinished.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!fd) return false;
  const bool is_saved = WriteAll(fd.get(), artifact.bytes) && WriteAll(fd.get(), tail.bytes()) &&
                        renameat(directory, unfinished.c_str(), directory, name.c_str()) == 0;
  if (!is_saved) unlinkat(directory, unfinished.c_str(), 0);
  return is_saved;
}

void ArtifactCache::RemoveLeastRecentlyUsed() const {
  struct File {
    std::string name;
    Duration used;
    std::uint64_t size;
  };
  const auto close = [](DIR* listing) { closedir(listing); };
  const std::unique_ptr<DIR, decltype(close)> listing(
      fdopendir(openat(directory_.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)));
  if (!listing) return;
  std::vector<File> files;
  while (const dirent* entry = readdir(listing.get())) {
    struct stat status{};
    if (std::string_view(entry->d_name).ends_with(kSuffix) &&
        fstatat(directory_.get(), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      files.emplace_back(entry->d_name, status.st_mtim.tv_sec * 1s + status.st_mtim.tv_nsec * 1ns,
                         status.st_blocks * 512);
    }
  }
  std::ranges::sort(files, std::greater(), &File::used);
  std::uint64_t total = max_bytes_ / kTrimsPerFilling;  // Room for what comes until the next trim.
  for (const File& file : files) {
    total += file.size;
    if (total > max_bytes_) unlinkat(directory_.get(), file.name.c_str(), 0);
  }
}

}  // namespace pilotlight::symbols
