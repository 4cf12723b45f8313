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
#include "store/sqlite/read/part_source.h"
#include "store/sqlite/write/appender.h"
#include "store/sqlite/write/packer.h"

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
class Draft {
 public:
  ~Draft() {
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
    return Draft().Create(path_);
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
    Draft packed;
    RETURN_IF_ERROR(packed.Create(path_));
    ASSIGN_OR_RETURN(Partition input, Partition::Open(path_, Mode::kRead));
    RETURN_IF_ERROR(Pack({&input, 1}, {.samples_path = packed.path()}));
    if (struct stat status{}; fstat(lock_.get(), &status) == 0) {
      std::ignore = fchown(packed.fd(), status.st_uid, status.st_gid);
      fchmod(packed.fd(), status.st_mode & 0777);
    }
    RETURN_IF_ERROR(packed.Install(path_));
    lock_.Reset();
    return {};
  }

 private:
  Result<> Connect() {
    if (finished_) return Fail("{} is finished", path_);
    if (appender_) return {};
    if (!lock_) {
      RETURN_IF_ERROR(CheckReplaceable(path_));
      Draft empty;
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

// A recording reads as a store with one head.
class RecordingParts final : public PartSet {
 public:
  explicit RecordingParts(std::string path) : path_(std::move(path)) {}

  Result<Snapshot> Look() override {
    Snapshot snapshot{.parts = {Part{.path = path_}}};
    ASSIGN_OR_RETURN(snapshot.names, Partition::Open(path_, Mode::kRead));
    RETURN_IF_ERROR(snapshot.names->CollectTypes(snapshot.types));
    ASSIGN_OR_RETURN(snapshot.range, snapshot.names->WatchedHull("", {}));
    return snapshot;
  }
  bool Recover(const Part&, const Error&) override { return false; }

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
  const auto parts = std::make_shared<store::RecordingParts>(path);
  const Result<store::Snapshot> seen = parts->Look();
  if (seen) return std::make_unique<store::PartSource>(parts);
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
