#include "daemon/process.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/file.h"
#include "base/users.h"

namespace pilotlight {
namespace {

sigset_t StopSignalSet() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // Unless under nohup.
  return signals;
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

}  // namespace

Result<UniqueFd> CatchStopSignals() {
  std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, our children's statuses would be lost.
  std::signal(SIGPIPE, SIG_IGN);  // A log that nobody reads any more is no reason to stop.
  const sigset_t signals = StopSignalSet();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  UniqueFd fd(signalfd(-1, &signals, SFD_CLOEXEC));
  if (!fd) return FailErrno(errno, "cannot watch for signals");
  return fd;
}

void AwaitStopSignal(int signals) {
  signalfd_siginfo signal{};
  TEMP_FAILURE_RETRY(read(signals, &signal, sizeof signal));
  const sigset_t blocked = StopSignalSet();
  pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
}

UniqueFd WatchProcess(int pid) { return UniqueFd(syscall(SYS_pidfd_open, pid, 0)); }

void VolunteerForOomKill() {
  if (const auto score = OpenFile("/proc/self/oom_score_adj", O_WRONLY)) {
    std::ignore = WriteAll(score->get(), "1000");
  }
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

}  // namespace pilotlight
