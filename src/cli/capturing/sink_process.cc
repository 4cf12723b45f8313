#include "cli/capturing/sink_process.h"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/bytes.h"
#include "base/file.h"
#include "base/sanitizers.h"
#include "base/users.h"
#include "profile/batch_codec.h"

namespace pilotlight {
namespace {

// A message is its length and its bytes. An empty request means "begin"; an empty reply is
// success, and any other is an error's code and text.
Result<> SendMessage(int fd, std::string_view bytes) {
  ByteWriter header;
  header.Fixed<std::uint32_t>(bytes.size());
  RETURN_IF_ERROR(WriteAll(fd, header.bytes()));
  return WriteAll(fd, bytes);
}

std::optional<std::string> ReceiveMessage(int fd, std::uint32_t limit) {
  std::array<char, sizeof(std::uint32_t)> header{};
  if (!ReadExactly(fd, header).value_or(false)) return std::nullopt;
  const auto size = std::bit_cast<std::uint32_t>(header);
  if (size > limit) return std::nullopt;
  std::string bytes(size, '\0');
  if (!ReadExactly(fd, bytes).value_or(false)) return std::nullopt;
  return bytes;
}

Result<> Reply(int fd, const Result<>& outcome) {
  if (outcome) return SendMessage(fd, "");
  return SendMessage(fd, static_cast<char>(outcome.error().code) + outcome.error().message);
}

Result<> ReceiveReply(int fd) {
  constexpr std::uint32_t kLongestReply = 64 << 10;
  const auto reply = ReceiveMessage(fd, kLongestReply);
  if (!reply) return Fail("the process that keeps the samples ended unexpectedly");
  if (reply->empty()) return {};
  return Fail(static_cast<ErrorCode>(reply->front()), "{}", reply->substr(1));
}

Result<> BecomeUser(uid_t user) {
  const passwd* account = getpwuid(user);
  if (account == nullptr) {
    return Fail("user {}, who ran sudo, has no account here; unset SUDO_UID to stay root", user);
  }
  // The default data directory is that user's.
  setenv("HOME", account->pw_dir, 1);
  if (initgroups(account->pw_name, account->pw_gid) != 0 || setgid(account->pw_gid) != 0 ||
      setuid(user) != 0) {
    return FailErrno(errno, "cannot become user {}", user);
  }
  return {};
}

Result<> DropPrivileges() {
  for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0;) ++capability;
  if (const auto user = SudoUser()) RETURN_IF_ERROR(BecomeUser(*user));
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  if (syscall(SYS_capset, &header, none.data()) != 0 ||
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) {
    return FailErrno(errno, "cannot give up privileges");
  }
  return {};
}

Result<> Handle(const SinkProcess::Role& role, Sink& sink, std::string_view request) {
  if (request.empty()) {
    if (role.begin) role.begin();
    return {};
  }
  if (IsEncodedNames(request)) {
    ASSIGN_OR_RETURN(const Names names, DecodeNames(request));
    return sink.AddNames(names);
  }
  ASSIGN_OR_RETURN(const Batch batch, DecodeBatch(request));
  return sink.Write(batch);
}

[[noreturn]] void RunChild(const SinkProcess::Role& role, int fd, int parent) {
  Sink* sink = nullptr;
  const Result<> opened = [&]() -> Result<> {
    RETURN_IF_ERROR(role.prepare());
    RETURN_IF_ERROR(DropPrivileges());
    // Only now, since changing the user clears it. What it stores survives being killed.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    ASSIGN_OR_RETURN(sink, role.open());
    return {};
  }();
  for (Result<> replied = Reply(fd, opened); opened && replied;) {
    const auto request = ReceiveMessage(fd, UINT32_MAX);
    if (!request) break;
    replied = Reply(fd, Handle(role, *sink, *request));
  }
  if (opened) role.stop();
  CheckForLeaks();
  _exit(0);
}

}  // namespace

Result<std::unique_ptr<SinkProcess>> SinkProcess::Fork(const Role& role) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return FailErrno(errno, "cannot start a process");
  }
  UniqueFd ours(ends[0]);
  UniqueFd theirs(ends[1]);
  const int parent = getpid();
  const int pid = fork();
  if (pid < 0) return FailErrno(errno, "cannot start a process");
  if (pid == 0) {
    ours.Reset();
    RunChild(role, theirs.get(), parent);
  }
  theirs.Reset();
  std::unique_ptr<SinkProcess> process(new SinkProcess(pid, std::move(ours)));
  RETURN_IF_ERROR(ReceiveReply(process->socket_.get()));
  return process;
}

SinkProcess::~SinkProcess() { std::ignore = Stop(); }

Result<> SinkProcess::Call(std::string_view request) {
  const std::lock_guard lock(mutex_);
  std::ignore = SendMessage(socket_.get(), request);  // If that fails, so does the reply.
  return ReceiveReply(socket_.get());
}

Result<> SinkProcess::RunToEnd(TargetRun& run, Capture* capture) {
  RETURN_IF_ERROR(Call(""));
  const UniqueFd child_exit = WatchProcess(pid_);
  if (capture == nullptr) {
    RETURN_IF_ERROR(run.Watch(TargetRun::JustWait, {}, child_exit.get()));
  } else {
    RETURN_IF_ERROR(run.Watch(std::bind_front(&Capture::Run, capture), {}, child_exit.get()));
    RETURN_IF_ERROR(capture->Finish());
  }
  return Stop();
}

Result<> SinkProcess::Write(const Batch& batch) { return Call(EncodeBatch(batch)); }
Result<> SinkProcess::AddNames(const Names& names) { return Call(EncodeNames(names)); }

Result<> SinkProcess::Stop() {
  if (!socket_) return {};
  socket_.Reset();
  int status = 0;
  waitpid(pid_, &status, 0);
  if (status == 0) return {};
  return Fail(
      "the process that keeps the samples ended unexpectedly ({}); start again, nothing stored is "
      "lost",
      WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "a failure");
}

}  // namespace pilotlight
