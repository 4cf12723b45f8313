#pragma once

// What a task's system call waits on. This is dearer than wait_class.h, so it is only for the waits
// that are sampled.

#include "capture/sampling/bpf/programs/sockets.h"
#include "capture/sampling/bpf/programs/wait_class.h"

SHARED_ARRAY(clocks, struct Clocks, 1);

struct Search {
  __u64 task;
  __u64 start;
  __u64 table;
  __u64 endpoint;
  __u64 deadline;  // The soonest that would not count as timing out.
  __u64 calendar_offset;
};

// A wait for any of several peers is for none in particular.
static __always_inline void AddFile(struct Search* search, __u64 file) {
  const __u64 endpoint = EndpointOfFile(file);
  if (endpoint >> 32 > search->endpoint >> 32) {
    search->endpoint = endpoint;
  } else if (endpoint >> 32 == search->endpoint >> 32 && endpoint != search->endpoint) {
    search->endpoint = endpoint >> 32 << 32;
  }
}

static __always_inline const struct poll_table_entry* PollEntry(__u64 table, __u32 index) {
  return (const void*)(table + bpf_core_field_offset(struct poll_wqueues, inline_entries) +
                       index * bpf_core_type_size(struct poll_table_entry));
}

// For a search of the kernel's stack, from the top down.
static __always_inline void BeginSearch(struct Search* search, struct task_struct* task) {
  // Copying makes the pointers into numbers, which the verifier lets us compute with.
  const __u64 pointers[2] = {(__u64)task, (__u64)bpf_task_pt_regs(task)};
  bpf_probe_read_kernel(search, sizeof pointers, pointers);
}

// The address of that word of the stack if it points to the task, else zero.
static __always_inline __u64 TaskPointerAt(const struct Search* search, __u32 index) {
  const __u64 address = search->start - 8 * (__u64)index;
  __u64 word = 0;
  bpf_probe_read_kernel(&word, sizeof word, (const void*)address);
  return word == search->task ? address : 0;
}

// The table is the one whose first entry points back at it, and is in a wait queue now. Earlier
// calls have left others on the stack.
static long FindPollTable(__u32 index, struct Search* search) {
  const __u64 address = TaskPointerAt(search, index);
  if (address == 0) return 0;
  const __u64 table = address - bpf_core_field_offset(struct poll_wqueues, polling_task);
  const struct poll_table_entry* entry = PollEntry(table, 0);
  if ((__u64)BPF_CORE_READ(entry, wait.private) != table) return 0;
  if (BPF_CORE_READ(entry, wait.entry.next, prev) != &entry->wait.entry) return 0;
  search->table = table;
  return 1;
}

static long AddPolledFile(__u32 index, struct Search* search) {
  const struct poll_table_entry* entry = PollEntry(search->table, index);
  AddFile(search, (__u64)BPF_CORE_READ(entry, filp));
  return 0;
}

// The arguments of poll and select are in user memory, which cannot be read from another task.
// But the first few files are also in a table on the kernel's stack.
static __always_inline __u64 PolledEndpoint(struct task_struct* task) {
  enum { kSkippedBytes = 512, kSearchedWords = 384, kMaxEntries = 16 };
  struct Search search = {};
  BeginSearch(&search, task);
  search.start -= kSkippedBytes;
  bpf_loop(kSearchedWords, FindPollTable, &search, 0);
  const struct poll_wqueues* table = (const void*)search.table;
  const __u32 entries = BPF_CORE_READ(table, inline_index);
  if (entries <= kMaxEntries) bpf_loop(entries, AddPolledFile, &search, 0);
  return search.endpoint;
}

static long AddRingBucket(__u32 index, struct Search* search) {
  const struct io_hash_bucket* bucket =
      (const void*)(search->table + index * bpf_core_type_size(struct io_hash_bucket));
  const __u64 node = (__u64)BPF_CORE_READ(bucket, list.first);
  if (node == 0) return 0;
  const struct io_kiocb* request =
      (const void*)(node - bpf_core_field_offset(struct io_kiocb, hash_node));
  AddFile(search, (__u64)BPF_CORE_READ(request, file));
  return 0;
}

static __always_inline void AddRingTable(struct Search* search, const struct io_hash_table* table) {
  search->table = (__u64)BPF_CORE_READ(table, hbs);
  const __u32 bits = BPF_CORE_READ(table, hash_bits);
  if (search->table != 0 && bits <= 8) bpf_loop(1U << bits, AddRingBucket, search, 0);
}

// Of the requests that wait for their files to be ready. Those for storage never do.
static __always_inline __u64 RingEndpoint(struct task_struct* task, const struct SystemCall* call) {
  enum { kRegisteredRing = 16 };
  if (!bpf_core_type_exists(struct io_hash_table)) return 0;
  const struct task_struct___files* owner = (const void*)task;
  const struct file* file = (const void*)FileAt(DescriptorsOf(task), call->arguments[0]);
  const struct io_ring_ctx* ring = call->arguments[3] & kRegisteredRing
                                       ? BPF_CORE_READ(owner, io_uring, last)
                                       : BPF_CORE_READ(file, private_data);
  struct Search search = {};
  AddRingTable(&search, &ring->cancel_table);
  if (bpf_core_field_exists(ring->cancel_table_locked)) {
    AddRingTable(&search, &ring->cancel_table_locked);
  }
  return search.endpoint;
}

// The kernel wakes a joiner through a shared futex, which holds the thread's id until then.
static __always_inline int IsJoin(const struct SystemCall* call) {
  return !(call->arguments[1] & kFutexPrivate) && (__u32)call->arguments[2] - 3 < kMaxPids;
}

static long FindLateTimer(__u32 index, struct Search* search) {
  const __u64 address = TaskPointerAt(search, index);
  if (address == 0) return 0;
  const struct hrtimer_sleeper* sleeper =
      (const void*)(address - bpf_core_field_offset(struct hrtimer_sleeper, task));
  const __s64 expiry = BPF_CORE_READ(sleeper, timer._softexpires);
  const __u64 slack = BPF_CORE_READ(sleeper, timer.node.expires) - expiry;
  // A timer may run on the calendar's clock instead, which is far ahead.
  const __s64 deadline = search->deadline + (expiry >> 60 != 0 ? search->calendar_offset : 0);
  search->endpoint = slack < 1 << 30 && expiry > deadline;
  return search->endpoint != 0;
}

// A thread that polls for something to do has its timeout due within the time for which it has
// slept on average, all its life. One that expects an answer gets it long before.
static __always_inline int AwaitsTimeout(struct task_struct* task, const struct SystemCall* call) {
  enum { kSearchedWords = 224, kMinSleeps = 4, kMaxBusyShare = 50, kLongestPoll = 2000000000 };
  const __u64 now = bpf_ktime_get_ns();
  const __u64 life = now - task->start_time;
  const __u64 sleeps = task->nvcsw;
  const struct Clocks* offsets = Element(&clocks, 0);
  if (!offsets || call->arguments[3] == 0 || sleeps < kMinSleeps) return 0;
  if (task->se.sum_exec_runtime * kMaxBusyShare > life) return 0;
  const __u64 usual = life / sleeps * 3 / 2;
  struct Search search = {.deadline = now + (usual < kLongestPoll ? usual : kLongestPoll),
                          .calendar_offset = offsets->calendar_offset};
  BeginSearch(&search, task);
  bpf_loop(kSearchedWords, FindLateTimer, &search, 0);
  return search.endpoint == 0;
}

static __always_inline __u64 EndpointOfCall(struct task_struct* task) {
  const struct SystemCall call = SystemCallOf(task);
  switch (call.number) {
    case kCallFutex:
      if (IsJoin(&call)) return Endpoint(kOnThread, 0);
      return Endpoint(AwaitsTimeout(task, &call) ? kOnTimeout : kOnFutex, 0);
    case kCallWait4:
    case kCallWaitid:
      return Endpoint(kOnChild, 0);
    case kCallEpollWait:
    case kCallEpollPwait:
    case kCallEpollPwait2:
      return Endpoint(kOnEpoll, 0);
    case kCallAccept:
    case kCallAccept4:
      return Endpoint(kOnListener, 0);
    case kCallSelect:
    case kCallPselect:
    case kCallPoll:
    case kCallPpoll:
      return PolledEndpoint(task);
    case kCallIoUringEnter:
      return RingEndpoint(task, &call);
    case kCallRead:
    case kCallWrite:
    case kCallReadv:
    case kCallWritev:
    case kCallSendfile:
    case kCallConnect:
    case kCallSendto:
    case kCallRecvfrom:
    case kCallSendmsg:
    case kCallRecvmsg:
    case kCallSendmmsg:
    case kCallRecvmmsg:
      return EndpointOfFile(FileAt(DescriptorsOf(task), call.arguments[0]));
    default:
      return Endpoint(kOnUnknown, 0);
  }
}

// A WaitSubject. The task must still be inside the call.
static __always_inline __u64 WaitSubjectOf(struct task_struct* task) {
  const __u64 endpoint = EndpointOfCall(task);
  const union {
    struct WaitSubject subject;
    __u64 word;
  } both = {{endpoint, endpoint >> 32, task->start_time >> kThreadStartShift}};
  return both.word;
}
