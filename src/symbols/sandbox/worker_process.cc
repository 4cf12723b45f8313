#include "symbols/sandbox/worker_process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/bytes.h"
#include "symbols/sandbox/spawner.h"

namespace pilotlight::symbols {
namespace {

using Type = Message::Type;

// A worker of low priority on a busy machine waits much longer than it runs.
constexpr int kWallTimePerCpuTime = 10;
constexpr Duration kMinWallTime = 60s;

template <class T>
std::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

Result<UniqueFd> Seal(UniqueFd artifact) {
  if (fcntl(artifact.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) != 0) {
    return FailErrno(errno, "cannot seal the symbol worker's answer");
  }
  return artifact;
}

Error ReadFailure(ByteReader body) {
  const auto code = static_cast<ErrorCode>(body.Below(static_cast<int>(ErrorCode::kCancelled)));
  return {code, std::string(body.rest()), code == ErrorCode::kTooLarge ? ENOMEM : 0};
}

}  // namespace

Result<UniqueFd> WorkerProcess::Build(ArtifactId artifact, const FileOpener& open) {
  if (pool_.HasWaiter()) Stop();  // So that a table waits for one artifact of names at most.
  const bool is_first = pid_ == 0;
  if (is_first) RETURN_IF_ERROR(Start());
  Result<UniqueFd> built = Exchange(artifact, open);
  if (built) return built;
  const int status = Stop();
  const Error error = built.error().system_error == EPIPE ? ErrorOfExit(status) : built.error();
  // A library may crash where an allocation fails. The memory may also have gone to what libdw
  // keeps of earlier artifacts.
  const bool may_lack_memory = error.system_error == ENOMEM || error.system_error == EFAULT;
  if (!may_lack_memory || (is_first && halves_ == MemoryPool::kHalves)) return Fail(error);
  halves_ = MemoryPool::kHalves;
  return Build(artifact, open);
}

Error WorkerProcess::ErrorOfExit(int status) const {
  if (!WIFSIGNALED(status)) return {ErrorCode::kUnavailable, "the symbol worker exited", ENOMEM};
  const int signal = WTERMSIG(status);
  if (signal == SIGPROF) {
    return {ErrorCode::kTooLarge, "reading it takes over " + FormatDuration(limits_.cpu_time)};
  }
  const std::string name = signal < SIGRTMIN ? sigabbrev_np(signal) : "RT";
  constexpr std::array kFaults{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGXFSZ};
  if (std::ranges::count(kFaults, signal) != 0) {
    return {ErrorCode::kBadData, "it is damaged: reading it ended with SIG" + name, EFAULT};
  }
  return {ErrorCode::kUnavailable, "the symbol worker was killed by SIG" + name, EINTR};
}

Result<> WorkerProcess::Start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return FailErrno(errno, "cannot start the symbol worker");
  }
  channel_.emplace(UniqueFd(ends[0]));
  const UniqueFd theirs(ends[1]);
  Limits limits = limits_;
  limits.memory_bytes = limits_.memory_bytes / MemoryPool::kHalves * halves_;
  RETURN_IF_ERROR(channel_->Send(Type::kStart, BytesOf(limits), binary_fd_));
  pool_.Acquire(halves_);
  const Result<pid_t> child = SpawnWorker(theirs.get());
  if (!child) pool_.Release(halves_);
  ASSIGN_OR_RETURN(pid_, child);
  return {};
}

Result<UniqueFd> WorkerProcess::Exchange(ArtifactId artifact, const FileOpener& open) {
  using Clock = std::chrono::steady_clock;
  RETURN_IF_ERROR(channel_->Send(Type::kBuild, BytesOf(artifact)));
  // The time that we take to find a file, perhaps by downloading it, is not the worker's.
  for (Duration left = std::max(kMinWallTime, limits_.cpu_time * kWallTimePerCpuTime);;) {
    const auto asked = Clock::now();
    ASSIGN_OR_RETURN(Message message, channel_->Receive(left));
    left -= Clock::now() - asked;
    ByteReader body(message.body);
    if (message.type == Type::kBuilt) return Seal(std::move(message.fd));
    if (message.type == Type::kFailed) return Fail(ReadFailure(body));
    if (message.type != Type::kNeedFile || left < 0s) {
      return Fail(ErrorCode::kBadData, "reading it upset the symbol worker");
    }
    const auto kind = static_cast<FileRequest::Kind>(body.Below(FileRequest::kKindCount));
    RETURN_IF_ERROR(channel_->Send(Type::kFile, "", open({kind, std::string(body.rest())}).get()));
  }
}

int WorkerProcess::Stop() {
  if (pid_ == 0) return 0;
  kill(pid_, SIGKILL);
  int status = 0;
  rusage usage{};
  TEMP_FAILURE_RETRY(wait4(pid_, &status, 0, &usage));
  for (const timeval& time : {usage.ru_utime, usage.ru_stime}) {
    cpu_nanos_ += Duration(time.tv_sec * 1s + time.tv_usec * 1us).count();
  }
  pid_ = 0;
  channel_.reset();
  pool_.Release(halves_);
  return status;
}

}  // namespace pilotlight::symbols
