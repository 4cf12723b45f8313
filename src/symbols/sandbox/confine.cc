#include "symbols/sandbox/confine.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <memory>

#include "base/file.h"
#include "base/sanitizers.h"

namespace pilotlight::symbols {
namespace {

constexpr std::array kAllowedCalls = {
    SCMP_SYS(brk),          SCMP_SYS(mmap),         SCMP_SYS(munmap),        SCMP_SYS(mremap),
    SCMP_SYS(mprotect),     SCMP_SYS(madvise),      SCMP_SYS(pread64),       SCMP_SYS(write),
    SCMP_SYS(close),        SCMP_SYS(dup),          SCMP_SYS(fstat),         SCMP_SYS(recvmsg),
    SCMP_SYS(sendmsg),      SCMP_SYS(memfd_create), SCMP_SYS(setitimer),     SCMP_SYS(futex),
    SCMP_SYS(rt_sigreturn), SCMP_SYS(exit_group),   SCMP_SYS(rt_sigprocmask)};

// What a sanitizer's runtime needs, to check a type, to follow an exception and to report.
constexpr std::array kSanitizerCalls = {SCMP_SYS(getpid), SCMP_SYS(gettid), SCMP_SYS(pipe2),
                                        SCMP_SYS(sigaltstack), SCMP_SYS(sched_yield)};

std::atomic<int> offered_fd = -1;

// Answers the calls that take a path, which the filter cannot judge.
void AnswerTrappedCall(int /*signal*/, siginfo_t* info, void* context) {
  mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
#if defined(__aarch64__)
  auto& result = machine.regs[0];
  const std::array arguments = {machine.regs[0], machine.regs[1], machine.regs[2]};
#else
  auto& result = machine.gregs[REG_RAX];
  const std::array arguments = {machine.gregs[REG_RDI], machine.gregs[REG_RSI],
                                machine.gregs[REG_RDX]};
#endif
  const int saved_errno = errno;
  if (info->si_syscall == SYS_openat) {
    const int fd = offered_fd.exchange(-1);
    result = fd >= 0 ? fd : -ENOENT;
  } else if (*reinterpret_cast<const char*>(arguments[1]) != '\0') {
    result = -ENOENT;
  } else {  // glibc's fstat() is newfstatat() with an empty path.
    result = syscall(SYS_fstat, arguments[0], arguments[2]) == 0 ? 0 : -errno;
  }
  errno = saved_errno;
}

Result<> FilterSystemCalls() {
  struct sigaction action{};
  action.sa_sigaction = AnswerTrappedCall;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSYS, &action, nullptr);

  const std::unique_ptr<void, decltype(&seccomp_release)> filter(
      seccomp_init(SCMP_ACT_ERRNO(EPERM)), seccomp_release);
  int status = filter ? 0 : -ENOMEM;
  const auto add = [&](std::uint32_t verdict, int call) {
    if (status == 0) status = seccomp_rule_add(filter.get(), verdict, call, 0);
  };
  for (const int call : kAllowedCalls) add(SCMP_ACT_ALLOW, call);
  if constexpr (kSanitized) {
    for (const int call : kSanitizerCalls) add(SCMP_ACT_ALLOW, call);
  }
  for (const int call : {SCMP_SYS(openat), SCMP_SYS(newfstatat)}) add(SCMP_ACT_TRAP, call);
  // "Not a link" lets realpath() succeed, without which libdw does not try to open a .dwo file.
  for (const int call : {SCMP_SYS(readlink), SCMP_SYS(readlinkat)})
    add(SCMP_ACT_ERRNO(EINVAL), call);
  if (status == 0) status = seccomp_load(filter.get());  // Also sets no_new_privs.
  if (status != 0) return FailErrno(-status, "cannot confine the symbol worker with seccomp");
  return {};
}

Result<> DropCapabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  if (syscall(SYS_capset, &header, none.data()) != 0) {
    return FailErrno(errno, "cannot drop the symbol worker's capabilities");
  }
  return {};
}

// None of this is worth refusing to work for.
void YieldToOthers(int niceness) {
  const sched_param no_priority{};
  sched_setscheduler(0, SCHED_BATCH, &no_priority);
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + niceness);
  if (const auto score = OpenFile("/proc/self/oom_score_adj", O_WRONLY)) {
    std::ignore = WriteAll(score->get(), "1000");
  }
}

void LowerLimit(int resource, rlim_t ceiling) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, ceiling);
  setrlimit(resource, &limit);
}

}  // namespace

Result<> Confine(const Limits& limits) {
  YieldToOthers(limits.niceness);
  OpenSanitizerLog();
  // A sanitizer maps terabytes, which count as data.
  if (!kSanitized) LowerLimit(RLIMIT_DATA, limits.memory_bytes);
  LowerLimit(RLIMIT_FSIZE, limits.memory_bytes);
  LowerLimit(RLIMIT_CORE, 0);
  RETURN_IF_ERROR(DropCapabilities());
  return FilterSystemCalls();
}

void LimitCpuTime(Duration cpu_time) {
  const itimerval timer{.it_value = {.tv_sec = cpu_time / 1s, .tv_usec = cpu_time % 1s / 1us}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

int OfferToNextOpen(int fd) { return offered_fd.exchange(fd); }

}  // namespace pilotlight::symbols
