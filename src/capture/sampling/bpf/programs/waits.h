#pragma once

// Time off the CPU. A switch costs two stamps; a stack is taken only for a wait that is sampled,
// when its task is back on a CPU and its memory can be read.

#include "capture/sampling/bpf/programs/hook_time.h"
#include "capture/sampling/bpf/programs/sample.h"
#include "capture/sampling/bpf/programs/size_sampling.h"
#include "capture/sampling/bpf/programs/thread_state.h"
#include "capture/sampling/bpf/programs/wait_subject.h"

static __always_inline int OnSwitch(const __u64* arguments) {
  const int preempted = (__u8)arguments[0] || (__u32)arguments[3] == 0;
  struct task_struct* leaving = (struct task_struct*)arguments[1];
  struct CpuState* cpu = Element(&cpus, 0);
  if (!cpu) return 0;
  const __u64 now = bpf_ktime_get_ns();
  cpu->switched_at = now;
  struct ThreadState* state = StateOf(leaving);
  if (!state) return 0;
  state->wait =
      preempted ? (struct Wait){0, kStreamRunqueue, 0} : WaitOf(leaving, state->kernel_lock);
  state->run_delay = RunDelay(leaving);
  state->since = now;
  return 0;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64* arguments) { return TIMED_HOOK(OnSwitch(arguments)); }

// A kprobe's context is its registers, and a tracepoint's is not.
static __always_inline void SampleWait(void* context, int is_kprobe, struct task_struct* task,
                                       __u64 now, __u64 weight, const struct WaitDetails* details) {
  const __u32 pid = CurrentTarget(task);
  struct Scratch* scratch = pid ? BeginSample(kContextTask, kSampleWait, task, pid, now) : 0;
  if (!scratch) return;
  scratch->record.sample.weight = weight;
  __builtin_memcpy(scratch->record.sample.details, details, sizeof *details);
  AddKernelStack(scratch, context);
  if (is_kprobe) AddLinkRegister(scratch, context);
  FinishSample(scratch->record.sample.scratch);
}

static __always_inline int OnSwitchedIn(void* context, int is_kprobe) {
  struct CpuState* cpu = Element(&cpus, 0);
  if (!cpu || cpu->switched_at == 0) return 0;
  const __u64 now = cpu->switched_at;
  cpu->switched_at = 0;
  struct task_struct* task = bpf_get_current_task_btf();
  struct ThreadState* state = StateOf(task);
  if (!state) return 0;
  const __u64 since = __sync_lock_test_and_set(&state->since, 0);  // The sweep may move it.
  if (since == 0 || since > now) return 0;

  const __u64 away = now - since;
  const __u64 queued = RunDelay(task) - state->run_delay;
  const struct Wait wait = state->wait;
  if (state->kernel_lock != 0) state->contended_since += away;
  struct WaitDetails details = {.futex = wait.futex, .stream = wait.kind, .flags = wait.flags};
  details.runnable = wait.kind == kStreamRunqueue || queued > away ? away : queued;
  if (wait.flags & kWaitDecided && state->blocked <= away) details.runnable = away - state->blocked;
  details.blocked = away - details.runnable;
  details.runnable_weight =
      SampleBySize(&state->until_sample[kStreamRunqueue], details.runnable, kStreamRunqueue);
  const __u64 weight = wait.flags & kWaitDecided ? state->blocked_weight
                                                 : SampleBySize(UntilSample(state, wait.kind),
                                                                details.blocked, wait.kind);
  if (weight != 0 || details.runnable_weight != 0 || wait.flags & kWaitSwept) {
    if (weight != 0) details.subject = WaitSubjectOf(task);
    SampleWait(context, is_kprobe, task, now, weight, &details);
  }
  return 0;
}

// Newer kernels have this tracepoint.
SEC("tp_btf/sched_exit_tp")
int on_switched_in(void* context) { return TIMED_HOOK(OnSwitchedIn(context, /*is_kprobe=*/0)); }

// On the others, user space attaches this to finish_task_switch.
SEC("kprobe")
int on_finish_switch(void* context) { return TIMED_HOOK(OnSwitchedIn(context, /*is_kprobe=*/1)); }
