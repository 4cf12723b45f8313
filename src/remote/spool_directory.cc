#include "remote/spool_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/file.h"
#include "base/safe_path.h"
#include "base/text.h"

namespace pilotlight {
namespace {

constexpr std::string_view kBatchEnding = ".batch";
constexpr std::string_view kNamesEnding = ".names";
constexpr const char* kUnfinishedName = "unfinished-parcel";
constexpr std::size_t kPositionDigits = 16;
constexpr std::uint64_t kBlockBytes = 4096;

std::optional<std::uint64_t> PositionOf(std::string_view name) {
  if (!name.ends_with(kBatchEnding) && !name.ends_with(kNamesEnding)) return std::nullopt;
  if (name.find('-') != kPositionDigits) return std::nullopt;
  return ParseNumber<std::uint64_t>(name.substr(0, kPositionDigits), 16);
}

Result<> WriteDurably(int directory, const std::string& name, std::string_view bytes) {
  const UniqueFd file(
      openat(directory, kUnfinishedName, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return FailErrno(errno, "cannot create a file");
  RETURN_IF_ERROR(WriteAll(file.get(), bytes));
  if (fdatasync(file.get()) != 0 ||
      renameat(directory, kUnfinishedName, directory, name.c_str()) != 0) {
    return FailErrno(errno, "cannot save a file");
  }
  fsync(directory);
  return {};
}

}  // namespace

bool SpoolDirectory::Entry::holds_names() const { return name.ends_with(kNamesEnding); }

Result<SpoolDirectory> SpoolDirectory::Open(const std::string& path) {
  constexpr std::string_view kRemedy = "choose another directory with --spool";
  Result<UniqueFd> directory = MakeDirectorySafely(path);
  if (!directory) return Fail(directory.error().Advise(kRemedy));
  SpoolDirectory spool;
  spool.path_ = path;
  spool.directory_ = *std::move(directory);
  if (faccessat(spool.directory_.get(), ".", W_OK, 0) != 0) {
    return Fail(FailErrno(errno, "cannot use {} as a spool", path).error().Advise(kRemedy));
  }
  if (flock(spool.directory_.get(), LOCK_EX | LOCK_NB) != 0) {
    return Fail("another agent is using the spool {}; {}", path, kRemedy);
  }
  unlinkat(spool.directory_.get(), kUnfinishedName, 0);
  RETURN_IF_ERROR(spool.Scan());
  return spool;
}

Result<> SpoolDirectory::Scan() {
  std::error_code problem;
  for (const auto& file : std::filesystem::directory_iterator(path_, problem)) {
    std::string name = file.path().filename();
    std::error_code irregular;
    const std::uint64_t size = file.file_size(irregular);
    const auto position = PositionOf(name);
    if (position && !irregular) Enter(*position, std::move(name), size);
  }
  if (problem) return FailErrno(problem.value(), "cannot read the spool {}", path_);
  return {};
}

void SpoolDirectory::Enter(std::uint64_t position, std::string name, std::uint64_t size) {
  const std::uint64_t rounded = (size + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
  if (entries_.emplace(position, Entry{std::move(name), rounded}).second) disk_bytes_ += rounded;
  next_position_ = std::max(next_position_, position + 1);
}

Result<std::uint64_t> SpoolDirectory::Add(const Payload& payload,
                                          std::optional<std::uint64_t> position) {
  const std::uint64_t place = position.value_or(next_position_);
  std::string name = fmt::format("{:0{}x}-{}{}", place, kPositionDigits, payload.key,
                                 payload.holds_names ? kNamesEnding : kBatchEnding);
  if (const auto written = WriteDurably(directory_.get(), name, payload.bytes); !written) {
    unlinkat(directory_.get(), kUnfinishedName, 0);
    return Fail(written.error().While(fmt::format("spooling to {}", path_)));
  }
  Enter(place, std::move(name), payload.bytes.size());
  return place;
}

Result<Payload> SpoolDirectory::Read(std::uint64_t position) const {
  const std::string& name = entries_.at(position).name;
  const UniqueFd file(openat(directory_.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
  if (!file) return FailErrno(errno, "cannot open {}/{}", path_, name);
  ASSIGN_OR_RETURN(std::string bytes, ReadAll(file.get()));
  const std::size_t key_start = kPositionDigits + 1;
  return Payload{name.substr(key_start, name.rfind('.') - key_start), std::move(bytes),
                 entries_.at(position).holds_names()};
}

// Not synced: a payload that comes back after a crash is sent again, and counts once.
void SpoolDirectory::Remove(std::uint64_t position) {
  const auto entry = entries_.extract(position);
  unlinkat(directory_.get(), entry.mapped().name.c_str(), 0);
  disk_bytes_ -= entry.mapped().disk_bytes;
}

}  // namespace pilotlight
