#pragma once

// The maps that every program shares. User space sizes those without a size here.

#include "capture/sampling/bpf/programs/kernel_types.h"
#include "capture/sampling/bpf/programs/shared.h"

#define SHARED_ARRAY(name, element, count) \
  struct {                                 \
    __uint(type, BPF_MAP_TYPE_ARRAY);      \
    __uint(map_flags, BPF_F_MMAPABLE);     \
    __uint(max_entries, count);            \
    __type(key, __u32);                    \
    __type(value, element);                \
  } name SEC(".maps")

// Before Linux 6.1, a program that runs in an interrupt may use only preallocated maps.
#ifdef BASIC_BPF
enum { kHashFlags = 0, kMaxSpaces = 1024, kMaxRuntimes = 2048 };
#else
enum { kHashFlags = BPF_F_NO_PREALLOC, kMaxSpaces = 4096, kMaxRuntimes = 16384 };
#endif

#define SPARSE_HASH(name, key_type, element, count) \
  struct {                                          \
    __uint(type, BPF_MAP_TYPE_HASH);                \
    __uint(map_flags, kHashFlags);                  \
    __uint(max_entries, count);                     \
    __type(key, key_type);                          \
    __type(value, element);                         \
  } name SEC(".maps")

// Array elements are padded to 8 bytes, so rows go in pairs.
struct RowPair {
  struct KernelRow rows[2];
};

const volatile struct Settings settings SEC(".rodata.settings");

SHARED_ARRAY(tuning, struct Tuning, 1);
SHARED_ARRAY(counters, struct Counters, 1);
SHARED_ARRAY(target_pids, __u64, kMaxPids / 64);  // A bit each.
SHARED_ARRAY(sent_stacks, __u64, kSentStackSlots);
SHARED_ARRAY(rules, struct UnwindRule, kMaxKernelRules);
SHARED_ARRAY(rows, struct RowPair, 1);
SPARSE_HASH(code_pages, struct CodePageKey, struct CodePage, kMaxCodePages);
SPARSE_HASH(spaces, __u64, struct KernelSpace, kMaxSpaces);
SPARSE_HASH(runtimes, __u64, struct RuntimeLayouts, kMaxRuntimes);

struct {
  __uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u32);
} target_cgroup SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

static __always_inline void* Element(void* array, __u32 index) {
  return bpf_map_lookup_elem(array, &index);
}

static __always_inline __u64 MixWord(__u64 hash, __u64 word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

static __always_inline __u64 ProcessKey(struct task_struct* task) {
  const struct task_struct* leader = KERNEL_FIELD(task, group_leader);
  return MixWord(MixWord(KERNEL_FIELD(leader, start_time), KERNEL_FIELD(task, tgid)),
                 KERNEL_FIELD(task, self_exec_id));
}

static __always_inline int AnyRuntimes(void) {
  const struct Tuning* tuned = Element(&tuning, 0);
  return tuned && tuned->runtime_count != 0;
}

static __always_inline __u32 ScratchIndex(enum ProgramContext context) {
  return bpf_get_smp_processor_id() * kContextCount + context;
}
