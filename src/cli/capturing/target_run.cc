#include "cli/capturing/target_run.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/log.h"
#include "daemon/process.h"

namespace pilotlight {
namespace {

// How long a command gets to wind up after a signal. We go on sampling meanwhile.
constexpr Duration kCommandGrace = 2s;

[[noreturn]] void BecomeCommand(int channel, const std::vector<std::string>& command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  char go = 0;
  if (read(channel, &go, 1) == 1) {
    execvp(words.front(), words.data());
    const int number = errno;
    std::ignore = write(channel, &number, sizeof number);
  }
  _exit(127);
}

}  // namespace

Result<TargetRun> TargetRun::Prepare(Target& target, const std::vector<std::string>& command,
                                     std::vector<std::string> environment) {
  TargetRun run;
  if (!command.empty()) {
    RETURN_IF_ERROR(run.Fork(command, environment));
    target.pids = {run.command_pid_};
  }
  for (const int pid : target.pids) {
    if (UniqueFd process = WatchProcess(pid)) run.processes_.push_back(std::move(process));
  }
  ASSIGN_OR_RETURN(run.signals_, CatchStopSignals());
  return run;
}

Result<> TargetRun::Fork(const std::vector<std::string>& command,
                         std::span<std::string> environment) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return FailErrno(errno, "cannot start {}", command.front());
  }
  command_socket_.Reset(ends[0]);
  const UniqueFd theirs(ends[1]);
  command_name_ = command.front();
  command_pid_ = fork();
  if (command_pid_ < 0) return FailErrno(errno, "cannot start {}", command.front());
  if (command_pid_ != 0) return {};
  command_socket_.Reset();
  for (std::string& setting : environment) putenv(setting.data());
  BecomeCommand(theirs.get(), command);
}

Result<> TargetRun::Release() {
  if (!command_socket_) return {};
  const UniqueFd channel = std::move(command_socket_);
  int number = 0;
  // A successful exec closes the other end.
  if (write(channel.get(), "!", 1) != 1 || read(channel.get(), &number, sizeof number) <= 0)
    return {};
  waitpid(command_pid_, nullptr, 0);
  return Fail(FailErrno(number, "cannot run {}", command_name_)
                  .error()
                  .Advise(number == ENOENT ? "check its name and your PATH"
                                           : "check that it is an executable file"));
}

bool TargetRun::HandleSignal() {
  signalfd_siginfo signal{};
  if (read(signals_.get(), &signal, sizeof signal) != sizeof signal) return false;
  if (std::exchange(stop_signal_, signal.ssi_signo) != 0 || command_pid_ == 0) return false;
  // The terminal has signalled the command already.
  if (signal.ssi_code != SI_KERNEL) kill(command_pid_, stop_signal_);
  return true;
}

Result<> TargetRun::Watch(const Work& work, std::optional<Duration> limit) {
  using Clock = std::chrono::steady_clock;
  std::optional<Clock::time_point> end;
  if (limit) end = Clock::now() + *limit;
  for (;;) {
    std::vector<int> descriptors{signals_.get()};
    for (const UniqueFd& process : processes_) descriptors.push_back(process.get());
    ASSIGN_OR_RETURN(const auto ready,
                     work(descriptors, end ? std::optional(*end - Clock::now()) : std::nullopt));
    timed_out_ = !ready && stop_signal_ == 0;
    if (!ready) return {};
    if (*ready == signals_.get()) {
      if (!HandleSignal()) return {};
      end = Clock::now() + kCommandGrace;
      continue;
    }
    std::erase_if(processes_, [&](const UniqueFd& process) { return process.get() == *ready; });
    if (processes_.empty()) return {};
  }
}

int TargetRun::Conclude() {
  if (command_pid_ == 0) return 0;
  const bool running = !processes_.empty();
  if (running && timed_out_) {
    LogInfo("the time is up; ending {}", command_name_);
    kill(command_pid_, SIGTERM);
    std::ignore = JustWait(std::array{processes_.front().get()}, kCommandGrace);
  }
  int status = 0;
  const bool exited = waitpid(command_pid_, &status, running ? WNOHANG : 0) == command_pid_;
  if (!exited) LogInfo("{} is still running, as process {}", command_name_, command_pid_);
  if (running && timed_out_) return 0;
  if (!exited) return 128 + stop_signal_;
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Result<std::optional<int>> TargetRun::JustWait(std::span<const int> descriptors,
                                               std::optional<Duration> limit) {
  std::vector<pollfd> watched;
  for (const int fd : descriptors) watched.push_back({.fd = fd, .events = POLLIN});
  const Duration wait = std::max(limit.value_or(0s), Duration::zero());
  const timespec timeout{wait / 1s, (wait % 1s).count()};
  if (TEMP_FAILURE_RETRY(
          ppoll(watched.data(), watched.size(), limit ? &timeout : nullptr, nullptr)) < 0) {
    return FailErrno(errno, "cannot wait");
  }
  for (const pollfd& entry : watched) {
    if (entry.revents != 0) return entry.fd;
  }
  return std::nullopt;
}

}  // namespace pilotlight
