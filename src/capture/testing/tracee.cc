#include "capture/testing/tracee.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <stdexcept>
#include <thread>
#include <utility>

namespace pilotlight {
namespace {

UnwindState ReadRegisters(int pid) {
  user_regs_struct saved{};
  iovec into{&saved, sizeof saved};
  ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &into);
#ifdef UNWIND_ARM64
  UnwindState state{};
  std::ranges::copy(saved.regs, state.registers);
  state.registers[kRegisterSp] = saved.sp;
  BeginFrameAt(&state, saved.pc);
#else
  UnwindState state{.registers = {saved.rax, saved.rdx, saved.rcx, saved.rbx, saved.rsi, saved.rdi,
                                  saved.rbp, saved.rsp, saved.r8, saved.r9, saved.r10, saved.r11,
                                  saved.r12, saved.r13, saved.r14, saved.r15}};
  BeginFrameAt(&state, saved.rip);
#endif
  return state;
}

// Where the instruction just run would return to, if it was a call. Otherwise zero.
std::uint64_t ReturnAddressOfCall([[maybe_unused]] int pid, const UnwindState& before,
                                  const UnwindState& after) {
#ifdef UNWIND_ARM64
  constexpr int kLinkRegister = 30;
  constexpr std::uint64_t kLongestCall = 4;
  const std::uint64_t address = after.registers[kLinkRegister];
  if (address == before.registers[kLinkRegister] && after.pc == before.pc + 4) return 0;
#else
  constexpr std::uint64_t kLongestCall = 8;
  if (after.sp != before.sp - 8) return 0;
  const std::uint64_t address = ptrace(PTRACE_PEEKDATA, pid, after.sp, nullptr);
#endif
  return address - before.pc - 1 < kLongestCall && address != after.pc ? address : 0;
}

}  // namespace

Tracee::Tracee(std::vector<std::string> command) {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  Start([&] {
    const int nowhere = open("/dev/null", O_RDWR);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
    clearenv();
    execvp(words.front(), words.data());
  });
}

Tracee::Tracee(const std::function<void()>& body) {
  Start([&] {
    raise(SIGTRAP);
    body();
  });
}

Tracee::~Tracee() {
  sched_setaffinity(0, sizeof allowed_cpus_, &allowed_cpus_);
  if (ended_) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Tracee::Start(const std::function<void()>& child) {
  // Waking each other is several times quicker on one CPU.
  sched_getaffinity(0, sizeof allowed_cpus_, &allowed_cpus_);
  cpu_set_t here{};
  CPU_SET(sched_getcpu(), &here);
  sched_setaffinity(0, sizeof here, &here);

  pid_ = fork();
  if (pid_ == 0) {
    if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0) child();
    _exit(0);
  }
  if (pid_ < 0 || AwaitStop() == 0) throw std::runtime_error("cannot start and trace the program");
  ptrace(PTRACE_SETOPTIONS, pid_, nullptr, PTRACE_O_EXITKILL);
}

int Tracee::AwaitStop() {
  int status = 0;
  ended_ = waitpid(pid_, &status, 0) != pid_ || !WIFSTOPPED(status);
  if (ended_) return 0;
  state_ = ReadRegisters(pid_);
  const int signal = WSTOPSIG(status);
  if (signal != SIGTRAP && signal != SIGSTOP) pending_signal_ = signal;
  return signal;
}

bool Tracee::Step() {
  const UnwindState before = state_;
  const int signal = std::exchange(pending_signal_, 0);
  ptrace(PTRACE_SINGLESTEP, pid_, nullptr, signal);
  if (AwaitStop() == 0) return false;
  if (signal != 0) calls_.clear();  // A handler is not called.
  if (signal == 0) TrackCalls(before);
  return true;
}

bool Tracee::RunFor(Duration time) {
  calls_.clear();
  ptrace(PTRACE_CONT, pid_, nullptr, std::exchange(pending_signal_, 0));
  std::this_thread::sleep_for(time);
  kill(pid_, SIGSTOP);
  return AwaitStop() != 0;
}

void Tracee::RunUntilBusyFor(Duration cpu_time) {
  clockid_t clock{};
  clock_getcpuclockid(pid_, &clock);
  timespec used{};
  while (1s * used.tv_sec + 1ns * used.tv_nsec < cpu_time && RunFor(1ms)) {
    clock_gettime(clock, &used);
  }
}

void Tracee::TrackCalls(const UnwindState& before) {
  // Exceptions and longjmp end calls without returning from them.
  while (!calls_.empty() && state_.sp > calls_.back().sp) calls_.pop_back();
  if (!calls_.empty() && state_.pc == calls_.back().return_address &&
      state_.sp == calls_.back().sp) {
    calls_.pop_back();
  } else if (const std::uint64_t address = ReturnAddressOfCall(pid_, before, state_)) {
    calls_.push_back({address, state_.sp});
  }
}

StackCopy Tracee::CopyStack(RuntimeAddress top) const {
  constexpr std::uint64_t kRedZone = 128;
  StackCopy copy;
  std::string page(kStackPageSize, '\0');
  for (std::uint64_t address = (state_.sp - kRedZone) / page.size() * page.size();
       address < top.value; address += page.size()) {
    const iovec into{page.data(), page.size()};
    const iovec from{reinterpret_cast<void*>(address), page.size()};
    if (process_vm_readv(pid_, &into, 1, &from, 1, 0) > 0) copy.Append({address}, page);
  }
  return copy;
}

}  // namespace pilotlight
