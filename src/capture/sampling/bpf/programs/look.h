#pragma once

// User space looks at all threads several times a second. What that costs follows the number of
// threads, however often they switch.

#include "capture/sampling/bpf/programs/sweep.h"

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct ThreadRecord);
} look_scratch SEC(".maps");

static __always_inline __u32 SwitchesOf(struct task_struct* task) {
  return task->nvcsw + task->nivcsw;
}

static __always_inline __u32 OwnThreadId(struct task_struct* task) {
  const __u64 numbers = AddressOf(task->thread_pid) + bpf_core_field_offset(struct pid, numbers);
  const struct upid* innermost =
      (const void*)(numbers + task->thread_pid->level * bpf_core_type_size(struct upid));
  return BPF_CORE_READ(innermost, nr);
}

static __always_inline int LookAt(struct task_struct* task, __u32 pid, struct ThreadLook* look) {
  look->place = (struct WatchedThread){.task = AddressOf(task),
                                       .registers = AddressOf((void*)bpf_task_pt_regs(task)),
                                       .thread_pointer = ThreadPointerOf(task),
                                       .main_stack_top = task->mm ? task->mm->start_stack : 0,
                                       .kernel_tid = task->pid,
                                       .tid = ThreadId(task)};
  if (!SampleState(&look->place, &look->sample)) return 0;
  const __u64 now = look->sample.time = bpf_ktime_get_ns();
  look->process_key = ProcessKey(task);
  look->born = task->start_time;
  look->stopped = LastRan(task, now);
  look->ran = task->se.sum_exec_runtime;
  look->queued = RunDelay(task);
  if (look->sample.state == kThreadRunnable) look->queued += QueuedFor(task, now);
  const struct SystemCall call = SystemCallOf(task);
  look->futex = call.number == kCallFutex ? call.arguments[0] : 0;
  look->futex_operation = call.arguments[1];
  look->futex_value = call.arguments[2];
  look->has_timeout = call.arguments[3] != 0;
  const struct Wait wait = WaitOf(task, 0);
  look->may_be_lock = wait.futex != 0 || MayBeRustLock(&call);
  look->stream = wait.kind;
  look->is_at_gil = (wait.flags & kWaitRetried) != 0;
  look->waits = task->nvcsw;
  look->cpu = task->thread_info.cpu;
  look->pid = pid;
  look->own_tid = OwnThreadId(task);
  __builtin_memcpy(look->name, task->comm, sizeof look->name);
  return 1;
}

SEC("iter/task")
int look_at_threads(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  struct ThreadRecord* record = Element(&look_scratch, 0);
  struct Tuning* tuned = Element(&tuning, 0);
  if (!task || !record || !tuned) return 0;
  if (context->meta->seq_num == 0) SetSchedulerClockOffset(tuned);
  if (task->flags & (kExiting | kKernelThread)) return 0;
  struct seq_file* output = context->meta->seq;
  struct ThreadState* state = StateOf(task);
  struct LookHeader header = {};
  if (state && state->blocked_tid != 0 && task->__state != 0 &&
      state->looked_switches == SwitchesOf(task) && !IsOnCpu(task) &&
      !(state->looked_idle && LocksLookIdle(task))) {
    header.tid = state->blocked_tid;
    bpf_seq_write(output, &header, sizeof header);
    return 0;
  }

  const __u32 pid = ProcessId(task);
  if (!IsTarget(task, pid)) {
    if (state) bpf_task_storage_delete(&threads, task);
    return 0;
  }
  struct ThreadLook* look = &record->look;
  if (!state) state = NewStateOf(task);
  if (!state || !LookAt(task, pid, look)) return 0;
  header = (struct LookHeader){look->place.tid, 1};
  // If the output is full, the kernel runs this again for the same task.
  state->blocked_tid = 0;
  if (bpf_seq_write(output, &header, sizeof header) || bpf_seq_write(output, look, sizeof *look)) {
    return 0;
  }
  state->looked_switches = look->sample.switches;
  state->looked_idle = look->futex != 0 && !look->may_be_lock;
  if (look->sample.state == kThreadBlocked) state->blocked_tid = header.tid;
  return 0;
}

// For one thread. It runs before and after user space copies the stack, and the dear parts are
// left to the second time.
SEC("iter/task")
int read_thread(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  struct ThreadRecord* record = Element(&look_scratch, 0);
  const struct Tuning* tuned = Element(&tuning, 0);
  if (!task || !record || !tuned || task->flags & kExiting) return 0;
  const __u32 pid = ProcessId(task);
  if (!LookAt(task, pid, &record->look)) return 0;
  ReadBlockedRegisters(task, &record->blocked);
  if (tuned->reads_whole_thread && record->look.sample.state != kThreadRunning) {
    const struct ThreadState* state = StateOf(task);
    const __u32 kernel_lock = state && tuned->follows_switches ? state->kernel_lock : 0;
    const struct Wait wait = WaitOf(task, kernel_lock);
    const struct WaitDetails details = {
        .futex = wait.futex, .stream = wait.kind, .flags = wait.flags};
    DescribeBlocked(task, pid, record->look.sample.time, &details, &record->blocked);
  }
  bpf_seq_write(context->meta->seq, record, sizeof *record);
  return 0;
}

// For one thread, whose stack has shown that it waits for a runtime's lock. The hooks then never
// thin that wait as one of many idle ones.
SEC("iter/task")
int mark_lock_wait(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  struct ThreadState* state = task ? StateOf(task) : 0;
  if (state && state->wait.futex != 0 && state->looked_switches == SwitchesOf(task)) {
    state->wait.kind = kStreamLock;
  }
  return 0;
}

// User space runs this on the CPU of the thread in the first argument, by an interrupt.
SEC("raw_tp")
int sample_running(struct bpf_raw_tracepoint_args* context) {
  struct task_struct* task = CurrentTask();
  if (ThreadId(task) != context->args[0]) return 0;
  struct Scratch* scratch =
      BeginSample(kContextInterrupt, kSampleHolder, task, ProcessId(task), bpf_ktime_get_ns());
  return scratch ? FinishSample(scratch->record.sample.scratch) : 0;
}
