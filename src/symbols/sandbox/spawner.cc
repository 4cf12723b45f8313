#include "symbols/sandbox/spawner.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <vector>

#include "base/log.h"
#include "base/monotonic.h"
#include "base/text.h"
#include "symbols/sandbox/channel.h"

namespace pilotlight::symbols {
namespace {

constexpr Duration kBurstGap = 100ms;  // From one start to the next.
constexpr int kBurstLength = 8;
constexpr Duration kServerLingers = 2s;

// The environment holds secrets; a worker gets only what starting it may need.
std::vector<char*> WorkerEnvironment() {
  std::vector<char*> kept;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with("LD_LIBRARY_PATH=") || text.contains("SAN_OPTIONS="))
      kept.push_back(*entry);
  }
  kept.push_back(nullptr);
  return kept;
}

Result<pid_t> Execute(std::string_view role, int socket) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, kWorkerChannelFd);
  posix_spawn_file_actions_addclosefrom_np(&files, kWorkerChannelFd + 1);
  for (int fd = 0; fd <= (DebugLogEnabled() ? STDOUT_FILENO : STDERR_FILENO); ++fd) {
    posix_spawn_file_actions_addopen(&files, fd, "/", O_PATH, 0);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  // In a process group of its own, it finishes its answer after the terminal's Ctrl-C.
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const std::array<const char*, 3> arguments = {"pilotlight", role.data(), nullptr};
  pid_t pid = 0;
  const int error = posix_spawn(&pid, "/proc/self/exe", &files, &attributes,
                                const_cast<char**>(arguments.data()), WorkerEnvironment().data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return FailErrno(error, "cannot start the symbol worker");
  return pid;
}

class ForkServer {
 public:
  ForkServer() = default;
  ForkServer(const ForkServer&) = delete;
  ForkServer& operator=(const ForkServer&) = delete;
  ~ForkServer() { Stop(); }

  Result<pid_t> Fork(int socket) {
    if (pid_ == 0) {
      std::array<int, 2> ends{};
      if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        return FailErrno(errno, "cannot start the symbol worker");
      }
      channel_.emplace(UniqueFd(ends[0]));
      ASSIGN_OR_RETURN(pid_, Execute(kForkServerArgument, UniqueFd(ends[1]).get()));
    }
    RETURN_IF_ERROR(channel_->Send(Message::Type::kFile, "", socket));
    ASSIGN_OR_RETURN(const Message answer, channel_->Receive());
    const pid_t worker = ParseNumber<pid_t>(answer.body).value_or(0);
    if (worker <= 0) return Fail("cannot start the symbol worker");
    return worker;
  }

  void Stop() {
    channel_.reset();
    if (pid_ != 0) TEMP_FAILURE_RETRY(waitpid(std::exchange(pid_, 0), nullptr, 0));
  }

 private:
  pid_t pid_ = 0;
  std::optional<Channel> channel_;
};

}  // namespace

Result<pid_t> SpawnWorker(int socket) {
  // One for each thread, since a worker ends with the thread that is its parent.
  thread_local ForkServer server;
  thread_local Instant last_start;
  thread_local int burst = 0;
  const Instant now = Monotonic::now();
  const Duration gap = now - std::exchange(last_start, now);
  burst = gap < (burst < kBurstLength ? kBurstGap : kServerLingers / 2)
              ? std::min(burst + 1, kBurstLength)
              : 0;
  if (burst == kBurstLength) {
    if (const Result<pid_t> worker = server.Fork(socket)) return worker;
  }
  server.Stop();
  return Execute(kWorkerArgument, socket);
}

void ServeForks() {
  prctl(PR_SET_NAME, "pilotlight-sym");
  const Channel channel{UniqueFd(dup(kWorkerChannelFd))};
  while (const Result<Message> request = channel.Receive(kServerLingers)) {
    const pid_t child = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
      dup2(request->fd.get(), kWorkerChannelFd);
      return;
    }
    std::ignore = channel.Send(Message::Type::kBuilt, std::to_string(child));
  }
  _exit(EXIT_SUCCESS);
}

}  // namespace pilotlight::symbols
