#include "store/sqlite/recording.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <mutex>

#include "base/safe_path.h"
#include "base/text.h"
#include "profile/memory_store.h"
#include "store/sqlite/format/files.h"
#include "store/sqlite/read/snapshot_source.h"
#include "store/sqlite/write/appender.h"
#include "store/sqlite/write/compaction.h"

namespace pilotlight {
namespace store {
namespace {

using Mode = Database::Mode;

bool HasRecordingHeader(int fd) {
  constexpr std::size_t kApplicationIdOffset = 68;
  std::array<char, kApplicationIdOffset + 4> bytes{};
  if (pread(fd, bytes.data(), bytes.size(), 0) != std::ssize(bytes)) return false;
  const std::string_view header(bytes.data(), bytes.size());
  return header.starts_with("SQLite format 3") && header.ends_with("PLTp");
}

Result<> CheckIsRecording(const std::string& path) {
  if (access(path.c_str(), R_OK) != 0) return FileError(errno, "read", path);
  if (IsRecording(path)) return {};
  return Fail(ErrorCode::kBadData, "{} is not a recording; make one with `pilotlight record`",
              path);
}

// Whoever writes a recording holds this lock on it, so that no other replaces it meanwhile.
Result<UniqueFd> LockRecording(const std::string& path) {
  UniqueFd fd(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!fd) return FileError(errno, "write", path);
  if (flock(fd.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return Fail(ErrorCode::kUnavailable,
                "{} is still being recorded; wait for that, or choose another file", path);
  }
  return fd;
}

Result<> CheckReplaceable(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) {
    return errno == ENOENT ? Result<>() : FileError(errno, "write", path);
  }
  if (!S_ISREG(status.st_mode)) {
    return Fail(ErrorCode::kDenied, "{} is {}; choose another file", path,
                S_ISLNK(status.st_mode) ? "a link, which a recording does not follow"
                                        : "not a regular file");
  }
  ASSIGN_OR_RETURN(const UniqueFd fd, LockRecording(path));
  if (status.st_size == 0 || HasRecordingHeader(fd.get())) return {};
  return Fail(ErrorCode::kDenied,
              "{} exists and is not a recording; remove it, or choose another file", path);
}

// A locked file beside the recording, which is removed unless it takes the recording's place.
class TempFile {
 public:
  ~TempFile() {
    if (fd_) RemoveDatabase(path_);
  }

  Result<> Create(const std::string& target) {
    path_ = DirectoryOf(target) + "/.pilotlight-XXXXXX";
    fd_.Reset(mkostemp(path_.data(), O_CLOEXEC));
    if (!fd_) return FileError(errno, "create", target);
    flock(fd_.get(), LOCK_EX | LOCK_NB);
    return {};
  }
  // Gives the lock.
  Result<UniqueFd> Install(const std::string& target) {
    RETURN_IF_ERROR(InstallDatabase(path_, target));
    return std::move(fd_);
  }

  const std::string& path() const { return path_; }
  int fd() const { return fd_.get(); }

 private:
  std::string path_;
  UniqueFd fd_;
};

class RecordingWriter final : public RecordingSink {
 public:
  explicit RecordingWriter(std::string path) : path_(std::move(path)) {}

  // Fails now if the recording could not start later, and leaves nothing behind.
  Result<> Check() const {
    RETURN_IF_ERROR(CheckReplaceable(path_));
    return TempFile().Create(path_);
  }

  Result<> Resume() {
    ASSIGN_OR_RETURN(lock_, LockRecording(path_));
    return Connect();
  }

  Result<> Write(const Batch& batch) override {
    ASSIGN_OR_RETURN(const TimeRange extent, CheckBatch(batch));
    const std::scoped_lock guard(mutex_);
    RETURN_IF_ERROR(Connect());
    return appender_->Commit([&]() -> Result<> {
      ASSIGN_OR_RETURN(const bool seen, appender_->partition().HasBatch(batch.id));
      if (seen) return {};
      std::vector<ProfileType> types;
      RETURN_IF_ERROR(appender_->partition().CollectTypes(types));
      for (const ProfileType& type : batch.types) RETURN_IF_ERROR(MergeType(types, type));
      return appender_->Append(batch, extent);
    });
  }

  Result<> AddNames(const Names& names) override {
    const std::scoped_lock guard(mutex_);
    RETURN_IF_ERROR(Connect());
    return appender_->partition().AddNames(names, Now());
  }

  Result<> Finish() override {
    const std::scoped_lock guard(mutex_);
    RETURN_IF_ERROR(Connect());
    appender_.reset();
    finished_ = true;
    TempFile compacted;
    RETURN_IF_ERROR(compacted.Create(path_));
    ASSIGN_OR_RETURN(Partition input, Partition::Open(path_, Mode::kRead));
    RETURN_IF_ERROR(RunCompaction({&input, 1}, {.samples_path = compacted.path()}));
    if (struct stat status{}; fstat(lock_.get(), &status) == 0) {
      std::ignore = fchown(compacted.fd(), status.st_uid, status.st_gid);
      fchmod(compacted.fd(), status.st_mode & 0777);
    }
    RETURN_IF_ERROR(compacted.Install(path_));
    lock_.Reset();
    return {};
  }

 private:
  Result<> Connect() {
    if (finished_) return Fail("{} is finished", path_);
    if (appender_) return {};
    if (!lock_) {
      RETURN_IF_ERROR(CheckReplaceable(path_));
      TempFile empty;
      RETURN_IF_ERROR(empty.Create(path_));
      RETURN_IF_ERROR(Partition::Create(empty.path(), Mode::kScratch));
      ASSIGN_OR_RETURN(lock_, empty.Install(path_));
    }
    ASSIGN_OR_RETURN(Partition partition, Partition::Open(path_, Mode::kDurable));
    appender_.emplace(std::move(partition));
    return {};
  }

  std::mutex mutex_;
  std::string path_;
  UniqueFd lock_;  // Outlives the connection: closing it would drop SQLite's locks too.
  std::optional<Appender> appender_;
  bool finished_ = false;
};

class RecordingSource final : public SnapshotPerCall<Source> {
 public:
  explicit RecordingSource(std::string path) : path_(std::move(path)) {}

  Result<std::shared_ptr<Source>> TakeSnapshot() override {
    return AsSource(Snapshot::OfRecording(path_));
  }

 private:
  std::string path_;
};

}  // namespace
}  // namespace store

Result<std::unique_ptr<RecordingSink>> CreateRecording(const std::string& path) {
  const auto directory = ResolveSafely(store::DirectoryOf(path));
  if (!directory) return store::PathError(directory.error(), "create", path);
  auto writer = std::make_unique<store::RecordingWriter>(
      fmt::format("{}/{}", *directory == "/" ? "" : *directory, BaseName(path)));
  RETURN_IF_ERROR(writer->Check());
  return writer;
}

Result<std::unique_ptr<Source>> OpenRecording(const std::string& path) {
  RETURN_IF_ERROR(store::CheckIsRecording(path));
  auto source = std::make_unique<store::RecordingSource>(path);
  const auto seen = source->TakeSnapshot();
  if (seen) return source;
  if (seen.error().code != ErrorCode::kBadData) return Fail(seen.error());
  return Fail(seen.error().Advise("if it is a copy, copy it again, with any -journal file"));
}

Result<std::unique_ptr<Sink>> OpenRecordingSink(const std::string& path) {
  RETURN_IF_ERROR(store::CheckIsRecording(path));
  auto resolved = ResolveSafely(path);
  if (!resolved) return store::PathError(resolved.error(), "write", path);
  auto writer = std::make_unique<store::RecordingWriter>(*std::move(resolved));
  RETURN_IF_ERROR(writer->Resume());
  return writer;
}

bool IsRecording(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  return fd && store::HasRecordingHeader(fd.get());
}

}  // namespace pilotlight
