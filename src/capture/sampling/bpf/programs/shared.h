#pragma once

// What the BPF programs and user space both see: settings, tables and records. Plain C.

#include <linux/types.h>

#include "runtimes/reader.h"
#include "unwind/rule.h"
#include "unwind/state.h"

enum {
  kMaxKernelFrames = 127,
  kMaxFrames = 127 + kMaxUserFrames,
  kMaxPids = 1 << 22,
  kSentStackSlots = 1 << 15,
  kMaxKernelRules = 1 << 15,
  kMaxKernelMappings = 128,
  kFaultStride = 7,  // The fault program runs at every seventh.
  kCodePageBits = 16,
  kMaxCodePages = 1 << 14,
  kMaxCopiedPages = 130,  // 512 KiB wherever the stack pointer lies in its page.
};

// A program can interrupt one of a lower context, so each has its own scratch memory on every CPU.
enum ProgramContext { kContextInterrupt, kContextTask, kContextCount };

enum TargetFilter { kFilterNone, kFilterPids, kFilterCgroup };

// Fixed before loading, so the verifier removes what is not needed.
struct Settings {
  __u32 filter;         // A TargetFilter.
  __u32 pid_namespace;  // The inode of ours, whose ids are reported. Zero for the machine's first.
  __u32 ring_bytes;
  __u32 page_size;
  __u64 cgroup_id;  // With kFilterCgroup.
};

// The kinds of event that are sampled by size. Each has a threshold of its own, so that none crowds
// out another. The first are also the kinds of wait.
enum Stream {
  kStreamRunqueue,
  kStreamLock,
  kStreamDisk,
  kStreamNetwork,
  kStreamSleep,
  kStreamIdle,
  kStreamOtherWait,
  kStreamResting,  // Idle waits of a second or more.
  kStreamSpin,
  kStreamRelease,  // The time that a lock was held, as is the next for futexes that may be none.
  kStreamWakeup,
  kStreamDiskRead,
  kStreamDiskWrite,
  kStreamCount,
};

// Changed by user space while the programs run.
struct Tuning {
  __u64 thresholds[kStreamCount];  // Nanoseconds or bytes; zero turns a stream off.
  __u64 follows_switches;          // The scheduler's hooks are attached.
  __u64 sweeps_waits_before;       // A sweep leaves out the waits that began later.
  __u64 waits_are_stale;           // The hooks have been detached, so the next sweep starts afresh.
  __u64 reads_whole_thread;        // See read_thread.
  __u64 scheduler_clock_offset;    // From it to CLOCK_MONOTONIC; the programs write this one.
  __u64 threads_found;             // By sweeps; the programs write this one.
  __u64 clock_period;              // The mean, in nanoseconds.
  __u64 fault_subsampling;  // One in this many of the faults that the program sees is sampled.
  __u64 runtime_count;      // Entries in the map `runtimes`.
  __u64 hash_seed;          // Changing it makes every stack new again.
  __u64 rule_seed;          // Changing it empties the rule cache.
};

// One per CPU and context, a cache line apart.
struct Counters {
  __u64 nanos;       // Spent in taking samples.
  __u64 hook_nanos;  // Spent in following the scheduler.
  __u64 switches;    // That the hooks have seen.
  __u64 lock_waits;  // Likewise, those that began a wait which may be for a lock.
  __u64 lost[12];    // By SampleKind.
};

enum Total { kTotalCpuNanos, kTotalSwitches, kTotalMigrations, kTotalFaults, kTotalCount };

struct Totals {
  __u64 since;  // When counting began.
  __u64 counts[kTotalCount];
};

// The rows of 64 KiB of one binary's code are loaded together, so a huge binary costs only its hot
// parts.
struct CodePageKey {
  __u32 table;
  __u32 page;  // ELF address >> kCodePageBits.
};

struct CodePage {
  __u32 first_row;
  __u32 row_count;
};

struct KernelRow {
  __u16 offset;  // In the code page. Its first row starts at zero.
  __u16 rule;
};

struct KernelMapping {
  __u64 start;
  __u64 bias;  // Runtime address minus ELF address.
  __u32 size;
  __u32 table;  // Zero for code that has no table.
};

// The mappings that a process's samples have passed through, in ascending order.
struct KernelSpace {
  // Names this view of the process. Mappings are only ever added to it.
  __u32 generation;
  __u32 mapping_count;
  struct KernelMapping mappings[kMaxKernelMappings];
};

// The first byte of every record in the ring.
enum RecordKind {
  kRecordSample,    // A SampleRecord, whose stack was sent before.
  kRecordNewStack,  // A StackRecord.
  kRecordPage,      // A PageRecord.
  kRecordWakeUp,    // Nothing more.
};

enum SampleKind {
  kSampleClock,
  kSampleCounter,
  kSampleFault,
  kSampleWait,
  kSampleHolder,
  kSampleRelease,
  kSampleDisk,
  kSampleAllocation,
  kSampleTlab,
  kSampleProbedBlock,
  kSampleWatchedWrite,
};

enum StackEnd {
  kEndRoot,
  kEndNoUnwindInfo,
  kEndUnreadable,
  kEndTooDeep,
  kEndCopied,        // User space must finish the walk; the stack's pages came before.
  kEndCopiedPartly,  // Likewise, but they stop short of the stack's top.
};

struct SampleRecord {
  __u8 record;       // A RecordKind.
  __u8 kind;         // A SampleKind.
  __u16 scratch;     // Which CPU and context sent it.
  __u32 generation;  // Of the KernelSpace that the walk used; zero for none.
  __u32 pid;
  __u32 tid;
  __u64 time;  // CLOCK_MONOTONIC.
  __u64 weight;
  __u64 stack_hash;
  __u64 process_key;  // Differs between processes, and changes at exec.
  __u64 details[8];   // Their meaning depends on `kind`.
  char thread_name[16];
};

struct StackRecord {
  struct SampleRecord sample;
  __u32 end;  // A StackEnd.
  __u32 kernel_frames;
  __u32 user_frames;
  __u32 readers;                    // A bit for each ReaderId that ran.
  __u16 output_ends[kReaderCount];  // If any did: where each one's output ends.
  __u64 kernel_link_register;       // As in RawStack; of a wait, where its kprobe returns to.
  struct UnwindState state;         // Where the walk stopped.
  // Only those in use are sent: the kernel's, then the user's, each innermost first, then the
  // readers' output.
  __u64 frames[(int)kMaxFrames + kMaxOutputWords];
};

// How registers are saved on entry, which is part of the kernel's stable interface.
struct SavedRegisters {
#ifdef UNWIND_ARM64
  __u64 x[32];  // The last is the stack pointer.
  __u64 ip, pstate;
#else
  __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
  __u64 orig_ax, ip, cs, flags, sp, ss;
#endif
};

enum WaitFlag {
  kWaitCertainLock = 1,
  kWaitKernelMutex = 2,
  kWaitKernelRwsem = 4,
  kWaitMmapLock = 8,
  kWaitKernelLock = kWaitKernelMutex | kWaitKernelRwsem | kWaitMmapLock,  // Those that sleep.
  kWaitKernelSpinlock = 16,
  kWaitSwept = 32,     // It began before the part that is still to be reported.
  kWaitWhole = 64,     // Its last part was kept as it was, so its end is kept too.
  kWaitRetried = 128,  // It is for the GIL, whose waiters time out and wait again.
};

// The details of a kSampleWait. The task was blocked and then runnable, up to the record's time.
// The record's weight is that of SampledAmount; either weight may be zero.
// In a kSampleRelease they describe the waiter, and `blocked` is how long the lock was held.
struct WaitDetails {
  __u64 earlier;  // For how long it was blocked before this part.
  __u64 blocked;
  __u64 runnable;
  __u64 runnable_weight;
  __u64 futex;    // Its address, if it may be a lock.
  __u64 subject;  // A WaitSubject.
  __u64 waiter_pid;
  __u32 stream;
  __u32 flags;
};

// A wait for a lock that is this long is never thinned. A thread has few of them in a second.
enum { kAlwaysKeptLockWait = 250000000 };

// The amount that decides a wait's chance of being sampled. The time to get back on a CPU also
// counts as waiting for a lock.
static inline __u64 SampledAmount(const struct WaitDetails* details) {
  const int may_be_lock = details->futex != 0 || details->flags & kWaitKernelLock;
  return details->blocked + (may_be_lock ? details->runnable : 0);
}

// Whose threshold applies. Thousands of resting threads must not crowd out the other idle waits,
// some of which their stacks will show to be for a lock or a pool.
static inline __u32 ThresholdStream(const struct WaitDetails* details) {
  const __u64 second = 1000000000;
  const int is_resting =
      details->stream == kStreamIdle && details->earlier + details->blocked >= second;
  return is_resting ? (__u32)kStreamResting : details->stream;
}

static inline __u32 ReleaseStream(__u32 waiters_stream) {
  return waiters_stream == kStreamLock ? kStreamRelease : kStreamWakeup;
}

enum { kWalkedKernelFrames = 12 };

// What a sweep writes for a thread that is still blocked. User space reads the stack from it.
struct BlockedRecord {
  struct SampleRecord sample;
  __u64 switches;  // While this stays the same, so does the stack.
  __u64 main_stack_top;
  __u64 possible_rust_lock;  // Its futex, or zero.
  __u32 has_user_stack;
  __u32 kernel_frames;
  struct SavedRegisters saved;
  struct UnwindState state;
  __u64 frames[48];
  __u64 walked_frames[kWalkedKernelFrames];  // See inactive_stack.h. Zeros follow the last.
};

struct PageRecord {
  __u8 record;
  __u8 unused[5];
  __u16 scratch;
  __u64 time;  // The sample's.
  __u64 address;
  char bytes[kStackPageSize];
};
