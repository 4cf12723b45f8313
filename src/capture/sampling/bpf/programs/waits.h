#pragma once

// Time off the CPU. A switch costs two stamps; a stack is taken only for a wait that is sampled,
// when its task is back on a CPU and its memory can be read.

#include "capture/sampling/bpf/programs/hook_time.h"
#include "capture/sampling/bpf/programs/rust_locks.h"
#include "capture/sampling/bpf/programs/sample.h"
#include "capture/sampling/bpf/programs/size_sampling.h"
#include "capture/sampling/bpf/programs/thread_state.h"
#include "capture/sampling/bpf/programs/wait_subject.h"

enum { kSwitchesPerWakeUp = 8192 };

SHARED_ARRAY(rust_rwlocks, struct RustRwLocks, 1);

static __always_inline int MayBeRustLock(const struct SystemCall* call) {
  return call->number == kCallFutex && (__u32)call->arguments[1] == kRustFutexWait &&
         call->arguments[3] == 0;
}

// For the running task. Not static, so that its loop is verified only once.
__noinline int WaitsForRustLock(__u64 futex, __u32 value) {
  struct task_struct* task = CurrentTask();
  if (value == 2) {
    const struct pt_regs* saved = (const struct pt_regs*)bpf_task_pt_regs(task);
#ifdef UNWIND_ARM64
    const __u64 returns_to = saved->regs[30];
#else
    __u64 returns_to = 0;
    bpf_probe_read_user(&returns_to, sizeof returns_to, (const void*)saved->sp);
#endif
    __u8 code[kRustCallBytes] = {};
    bpf_probe_read_user(code, sizeof code, (const void*)(returns_to - sizeof code));
    if (PassesConstantTwo(code)) return 1;
  }
  __u32 word_before = 0;
  bpf_probe_read_user(&word_before, sizeof word_before, (const void*)(futex - sizeof word_before));
  struct RustRwLocks* known = Element(&rust_rwlocks, 0);
  return known && IsRustRwLock(known, ProcessKey(task), futex, value, word_before);
}

// Now and then, so that a storm of switches is noticed at once.
static __always_inline void WakeUserSpace(void) {
  struct Scratch* scratch = Element(&scratches, ScratchIndex(kContextTask));
  if (!scratch || scratch->busy) return;
  scratch->busy = 1;  // See on_contention_end.
  __u8 record = kRecordWakeUp;
  bpf_ringbuf_output(&ring, &record, sizeof record, BPF_RB_FORCE_WAKEUP);
  scratch->busy = 0;
}

static __always_inline int OnSwitch(const __u64* arguments) {
  const int preempted = (__u8)arguments[0] || (__u32)arguments[3] == 0;
  struct task_struct* leaving = (struct task_struct*)arguments[1];
  struct CpuState* cpu = Element(&cpus, 0);
  struct Counters* counts = Element(&counters, ScratchIndex(kContextTask));
  if (!cpu || !counts) return 0;
  if (++counts->switches % kSwitchesPerWakeUp == 0) WakeUserSpace();
  const __u64 now = bpf_ktime_get_ns();
  cpu->switched_at = now;
  struct ThreadState* state = StateOf(leaving);
  if (!state) return 0;
  state->wait =
      preempted ? (struct Wait){0, kStreamRunqueue, 0} : WaitOf(leaving, state->kernel_lock);
  const struct SystemCall call = SystemCallOf(leaving);
  if (!preempted && state->kernel_lock == 0 && MayBeRustLock(&call) &&
      WaitsForRustLock(call.arguments[0], call.arguments[2])) {
    state->wait = (struct Wait){call.arguments[0], kStreamLock, kWaitCertainLock};
  }
  if (state->wait.futex != 0) ++counts->lock_waits;
  state->run_delay = RunDelay(leaving);
  state->since = now;
  return 0;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64* arguments) { return TIMED_HOOK(OnSwitch(arguments)); }

static __always_inline __u64 ReturnAddressAtEntry(const struct SavedRegisters* registers) {
#ifdef UNWIND_ARM64
  return registers->x[30];
#else
  __u64 address = 0;
  bpf_probe_read_kernel(&address, sizeof address, (const void*)registers->sp);
  return address;
#endif
}

// A kprobe's context is its registers, and a tracepoint's is not.
static __always_inline void SampleWait(void* context, int is_kprobe, enum SampleKind kind,
                                       __u64 now, __u64 weight, const struct WaitDetails* details) {
  struct task_struct* task = CurrentTask();
  const __u32 pid = CurrentTarget(task);
  struct Scratch* scratch = pid ? BeginSample(kContextTask, kind, task, pid, now) : 0;
  if (!scratch) return;
  scratch->record.sample.weight = weight;
  __builtin_memcpy(scratch->record.sample.details, details, sizeof *details);
  AddKernelStack(scratch, context);
  if (is_kprobe) scratch->record.kernel_link_register = ReturnAddressAtEntry(context);
  FinishSample(scratch->record.sample.scratch);
}

static __always_inline int OnSwitchedIn(void* context, int is_kprobe) {
  struct CpuState* cpu = Element(&cpus, 0);
  if (!cpu || cpu->switched_at == 0) return 0;
  const __u64 now = cpu->switched_at;
  cpu->switched_at = 0;
  struct task_struct* task = CurrentTask();
  struct ThreadState* state = StateOf(task);
  if (!state) return 0;
  const __u64 since = __sync_lock_test_and_set(&state->since, 0);  // The sweep may move it.
  if (since == 0 || since > now) return 0;

  const __u64 away = now - since;
  const __s64 delayed = RunDelay(task) - state->run_delay;
  const __u64 queued = delayed > 0 ? delayed : 0;
  const struct Wait wait = state->wait;
  if (state->kernel_lock != 0) state->contended_since += away;
  struct WaitDetails details = {.futex = wait.futex, .stream = wait.kind, .flags = wait.flags};
  details.runnable = wait.kind == kStreamRunqueue || queued > away ? away : queued;
  details.blocked = away - details.runnable;
  if (wait.flags & kWaitSwept) details.earlier = since - state->began;
  details.runnable_weight =
      SampleBySize(&state->until_sample[kStreamRunqueue], details.runnable, kStreamRunqueue);
  const __u64 weight =
      wait.flags & kWaitWhole ? SampledAmount(&details) : SampleBlocked(state, &details);
  if (weight != 0) details.subject = WaitSubjectOf(task);
  if (weight != 0 || details.runnable_weight != 0) {
    SampleWait(context, is_kprobe, kSampleWait, now, weight, &details);
  }
  return 0;
}

// Newer kernels have this tracepoint.
SEC("tp_btf/sched_exit_tp")
int on_switched_in(void* context) { return TIMED_HOOK(OnSwitchedIn(context, /*is_kprobe=*/0)); }

// On the others, user space attaches this to finish_task_switch.
SEC("kprobe")
int on_finish_switch(void* context) { return TIMED_HOOK(OnSwitchedIn(context, /*is_kprobe=*/1)); }
