#pragma once

// What a blocked task waits for, as far as its system call tells. User space refines this once
// the stack has names.

#include "capture/sampling/bpf/programs/maps.h"
#include "capture/sampling/bpf/programs/system_calls.h"
#include "runtimes/python/layout.h"

struct SystemCall {
  long number;  // Negative outside one.
  __u64 arguments[4];
};

static __always_inline struct SystemCall SystemCallOf(struct task_struct* task) {
  const struct pt_regs* saved = (const struct pt_regs*)bpf_task_pt_regs(task);
#ifdef UNWIND_ARM64
  return (struct SystemCall){saved->syscallno,
                             {saved->orig_x0, saved->regs[1], saved->regs[2], saved->regs[3]}};
#else
  return (struct SystemCall){(long)saved->orig_ax, {saved->di, saved->si, saved->dx, saved->r10}};
#endif
}

enum FutexOperation {
  kFutexWait = 0,
  kFutexLockPi = 6,
  kFutexLockPi2 = 13,
  kFutexOperationMask = 0x7f,
  kFutexPrivate = 0x80,
};

struct Wait {
  __u64 futex;  // Its address, if it may be a lock.
  __u32 kind;   // A Stream.
  __u32 flags;  // WaitFlags.
};

static __always_inline const struct RuntimeLayouts* LayoutsOf(struct task_struct* task) {
  if (!AnyRuntimes()) return 0;
  const __u64 key = ProcessKey(task);
  return bpf_map_lookup_elem(&runtimes, &key);
}

// A thread may have blocked long before we found its runtime, and learnt this.
static __always_inline int LocksLookIdle(struct task_struct* task) {
  const struct RuntimeLayouts* layouts = LayoutsOf(task);
  return layouts && layouts->locks_look_idle;
}

// Condition variables and semaphores mostly sleep on zero. Locks have bits set: 2 is "locked with
// waiters" nearly everywhere, and a plain wait on it is how glibc's mutex alone sleeps.
static __always_inline struct Wait FutexWait(struct task_struct* task,
                                             const struct SystemCall* call) {
  const __u32 operation = call->arguments[1] & kFutexOperationMask;
  const __u32 value = call->arguments[2];
  const int certain = operation == kFutexLockPi || operation == kFutexLockPi2 ||
                      (operation == kFutexWait && value == 2);
  if (certain) return (struct Wait){call->arguments[0], kStreamLock, kWaitCertainLock};
  const struct RuntimeLayouts* layouts = LayoutsOf(task);
  if (layouts &&
      IsInGil((const struct PythonLayout*)layouts->words[kReaderPython], call->arguments[0])) {
    return (struct Wait){call->arguments[0], kStreamLock, kWaitRetried};
  }
  const int likely = value == 2 || value == 3 || value >= 1U << 29;
  const int possible = value != 0 || (layouts && layouts->locks_look_idle);
  return (struct Wait){possible ? call->arguments[0] : 0, likely ? kStreamLock : kStreamIdle, 0};
}

static __always_inline enum Stream StreamOfCall(const struct SystemCall* call) {
  switch (call->number) {
    case kCallNanosleep:
    case kCallClockNanosleep:
      return kStreamSleep;
    case kCallSelect:
    case kCallPselect:
      return (int)call->arguments[0] == 0 ? kStreamSleep : kStreamNetwork;
    case kCallPoll:
      if ((int)call->arguments[1] != 0) return kStreamNetwork;
      return (int)call->arguments[2] < 0 ? kStreamIdle : kStreamSleep;
    case kCallPpoll:  // With nothing to watch and no timeout, it is how arm64 does pause.
      if ((int)call->arguments[1] != 0) return kStreamNetwork;
      return call->arguments[2] == 0 ? kStreamIdle : kStreamSleep;
    case kCallConnect:
    case kCallSendto:
    case kCallRecvfrom:
    case kCallSendmsg:
    case kCallRecvmsg:
    case kCallRecvmmsg:
      return kStreamNetwork;
    case kCallAccept:
    case kCallAccept4:
    case kCallEpollWait:
    case kCallEpollPwait:
    case kCallEpollPwait2:
    case kCallIoUringEnter:
    case kCallPause:
    case kCallSigsuspend:
    case kCallSigtimedwait:
      return kStreamIdle;
    case kCallFsync:
    case kCallFdatasync:
    case kCallSync:
    case kCallSyncfs:
    case kCallMsync:
    case kCallIoGetevents:
      return kStreamDisk;
    default:
      return kStreamOtherWait;
  }
}

// `kernel_lock` is the WaitFlag of the sleeping kernel lock that the task contends for, if any.
static __always_inline struct Wait WaitOf(struct task_struct* task, __u32 kernel_lock) {
  if (kernel_lock != 0) return (struct Wait){0, kStreamLock, kernel_lock | kWaitCertainLock};
  if (BPF_CORE_READ_BITFIELD(task, in_iowait)) return (struct Wait){0, kStreamDisk, 0};
  const struct SystemCall call = SystemCallOf(task);
  if (call.number == kCallFutex) return FutexWait(task, &call);
  return (struct Wait){0, StreamOfCall(&call), 0};
}
