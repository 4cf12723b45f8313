#include "symbols/client/piece_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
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

// A file is the piece, its dependencies, and this. The checksum stands in for fsync.
struct Footer {
  std::uint64_t piece_size;
  std::uint64_t checksum;
};

std::string EncodeDependencies(std::span<const Dependency> dependencies) {
  ByteWriter writer;
  for (const auto& [request, stamp] : dependencies) {
    writer.Fixed(request.kind);
    writer.String(request.name);
    writer.Fixed(stamp);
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

void Piece::Unload() const {
  madvise(const_cast<char*>(file.bytes().data()), file.bytes().size(), MADV_DONTNEED);
}

PieceCache::PieceCache(const std::string& directory, std::uint64_t most_bytes)
    : most_bytes_(most_bytes), bytes_since_trim_(most_bytes) {
  if (directory.empty()) return;
  Result<UniqueFd> opened = OpenOwnDirectory(directory);
  if (!opened) LogDebug("symbols are not cached: {}", opened.error().message);
  directory_ = std::move(opened).value_or(UniqueFd());
  program_ = StampOf(OpenFile("/proc/self/exe", O_RDONLY).value_or(UniqueFd()).get());
}

std::string PieceCache::FileName(std::uint64_t binary, PieceId id) const {
  return fmt::format("{:016x}-{}-{}{}", MixHash(MixHash(0, program_), binary),
                     static_cast<int>(id.kind), id.group, kSuffix);
}

std::optional<Piece> PieceCache::Load(std::uint64_t binary, PieceId id) const {
  if (!directory_) return std::nullopt;
  const UniqueFd fd(openat(directory_.get(), FileName(binary, id).c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) return std::nullopt;
  Piece piece{.file = MappedFile::Map(fd.get()).value_or(MappedFile()), .is_on_disk = true};
  std::string_view bytes = piece.file.bytes();
  if (bytes.size() < sizeof(Footer)) return std::nullopt;
  const auto footer = ValueAt<Footer>(bytes, bytes.size() - sizeof(Footer));
  bytes.remove_suffix(sizeof footer);
  piece.bytes = bytes.substr(0, footer.piece_size);
  const std::string_view dependencies = bytes.substr(piece.bytes.size());
  if (Hash64(dependencies, Hash64(piece.bytes)) != footer.checksum) return std::nullopt;
  piece.dependencies = DecodeDependencies(dependencies);
  futimens(fd.get(), nullptr);
  return piece;
}

bool PieceCache::Save(std::uint64_t binary, PieceId id, const Piece& piece) {
  if (!directory_ || piece.bytes.size() > most_bytes_ / 2) return false;
  const std::uint64_t on_disk = piece.bytes.size() + kDiskBlock;
  bytes_since_trim_ += on_disk;
  if (bytes_since_trim_ >= most_bytes_ / kTrimsPerFilling) {
    bytes_since_trim_ = on_disk;
    RemoveLeastRecentlyUsed();
  }
  ByteWriter tail;
  tail.Append(EncodeDependencies(piece.dependencies));
  tail.Fixed(Footer{piece.bytes.size(), Hash64(tail.bytes(), Hash64(piece.bytes))});
  // A file that others may have mapped is replaced, never rewritten.
  const std::string name = FileName(binary, id);
  const std::string unfinished = fmt::format("{}-{}-{}", gettid(), ToNanos(Now()), name);
  const int directory = directory_.get();
  const UniqueFd fd(
      openat(directory, unfinished.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!fd) return false;
  const bool is_saved = WriteAll(fd.get(), piece.bytes) && WriteAll(fd.get(), tail.bytes()) &&
                        renameat(directory, unfinished.c_str(), directory, name.c_str()) == 0;
  if (!is_saved) unlinkat(directory, unfinished.c_str(), 0);
  return is_saved;
}

void PieceCache::RemoveLeastRecentlyUsed() const {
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
  std::uint64_t total = most_bytes_ / kTrimsPerFilling;  // Room for what comes until the next trim.
  for (const File& file : files) {
    total += file.size;
    if (total > most_bytes_) unlinkat(directory_.get(), file.name.c_str(), 0);
  }
}

}  // namespace pilotlight::symbols
