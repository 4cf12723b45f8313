#include "daemon/supervisor.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <mutex>

#include "base/sanitizers.h"
#include "capture/capture.h"
#include "daemon/process.h"
#include "daemon/retry_buffer.h"
#include "profile/sink_socket.h"

namespace pilotlight {
namespace {

constexpr std::string_view kChildDied = "the process that keeps the samples ended unexpectedly";
constexpr std::string_view kStartRequest = "start";

Result<Sink*> OpenUnprivileged(SinkService& service, int parent) {
  RETURN_IF_ERROR(service.Prepare());
  RETURN_IF_ERROR(DropPrivileges());
  // Only now, since changing the user clears it. What it stores survives being killed.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  return service.Open();
}

// The stop signals stay blocked: it ends when the socket closes, after the parent's last batch.
[[noreturn]] void RunChild(SinkService& service, int socket, int parent) {
  const Result<Sink*> sink = OpenUnprivileged(service, parent);
  SendOutcome(socket, sink ? Result<>() : Fail(sink.error()));
  if (sink) {
    RetryBuffer buffer(**sink);
    const std::unique_ptr<EncodingSink> filter = service.MakeFilter(buffer);
    ServeRequests(socket, [&](std::string_view request) -> Result<> {
      if (request != kStartRequest) return filter ? filter->Send(request) : buffer.Send(request);
      service.Start();
      return {};
    });
  }
  if (sink) service.Stop();  // After the buffer's last try.
  CheckForLeaks();
  _exit(0);
}

// The child, as its parent sees it.
class SinkProcess final : public EncodingSink {
 public:
  ~SinkProcess() override { std::ignore = Stop(); }

  // Returns once the child has opened its sink.
  Result<> Fork(SinkService& service) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      return FailErrno(errno, "cannot start a process");
    }
    socket_.Reset(ends[0]);
    UniqueFd theirs(ends[1]);
    const int parent = getpid();
    pid_ = fork();
    if (pid_ < 0) return FailErrno(errno, "cannot start a process");
    if (pid_ == 0) {
      socket_.Reset();
      RunChild(service, theirs.get(), parent);
    }
    theirs.Reset();
    return ReceiveOutcome(socket_.get()).value_or(Fail("{}", kChildDied));
  }

  Result<> Start() { return Send(kStartRequest); }

  // Lets the child finish, and waits for it. An error if it had died.
  Result<> Stop() {
    if (pid_ <= 0) return {};
    socket_.Reset();
    int status = 0;
    waitpid(std::exchange(pid_, 0), &status, 0);
    if (status == 0) return {};
    return Fail("{} ({}); start again, nothing stored is lost", kChildDied,
                WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "a failure");
  }

  int pid() const { return pid_; }

 private:
  Result<> Send(std::string_view message) override {
    const std::scoped_lock lock(mutex_);
    SendRequest(socket_.get(), message);  // If that fails, no outcome comes.
    return ReceiveOutcome(socket_.get()).value_or(Fail("{}", kChildDied));
  }

  int pid_ = 0;
  std::mutex mutex_;
  UniqueFd socket_;
};

}  // namespace

Result<> Supervise(std::optional<CaptureOptions> capture, SinkService& service) {
  VolunteerForOomKill();
  ASSIGN_OR_RETURN(const UniqueFd signals, CatchStopSignals());
  SinkProcess child;
  RETURN_IF_ERROR(child.Fork(service));
  const UniqueFd child_exit = WatchProcess(child.pid());
  if (capture) {
    capture->companion_pids = {child.pid()};
    ASSIGN_OR_RETURN(const auto running, Capture::Start(*capture, child));
    RETURN_IF_ERROR(child.Start());
    RETURN_IF_ERROR(running->Run(std::array{signals.get(), child_exit.get()}, std::nullopt));
    RETURN_IF_ERROR(running->Finish());
  } else {
    RETURN_IF_ERROR(child.Start());
    std::array<pollfd, 2> ends{{{signals.get(), POLLIN}, {child_exit.get(), POLLIN}}};
    TEMP_FAILURE_RETRY(poll(ends.data(), ends.size(), -1));
  }
  return child.Stop();
}

}  // namespace pilotlight
