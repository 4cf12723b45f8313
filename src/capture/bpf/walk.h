#pragma once

// Walks the running task's user stack. A frame usually costs one look at the rule cache and a few
// loads from a page of stack that is already here: no map search and no read of user memory.

#include "capture/bpf/maps.h"
#include "unwind/step.h"

enum { kRuleCacheBits = 11, kReadBehind = 64, kFramesPerCall = 12 };

// The part of one stack page from `start` to the page's end.
struct UnwindMemory {
  __u64 start;
  __u64 size;
  __u8 bytes[kStackPageSize + 8];
};

struct CachedRule {
  __u64 address;
  __u64 generation;
  struct UnwindRule rule;
};

struct Scratch {
  __u64 busy;
  __u64 last_tick;
  __u64 unbooked;  // What rounding the last tick's weight left over.
  __u64 copy_next;
  __u64 copied_pages;
  struct BareFrame first_bare;
  struct SavedRegisters saved;
  struct StackRecord record;
  struct UnwindMemory memory;
  struct CachedRule cache[1 << kRuleCacheBits];
  struct NoteTaker taker;
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);  // A per-CPU array's elements are limited to 32 KiB.
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct Scratch);
} scratches SEC(".maps");

// A read fails whole if any page of it is missing, so it never crosses into the next.
static __noinline int ReadPage(struct UnwindMemory* memory, __u64 address) {
  const __u64 in_page = address % kStackPageSize;
  const __u64 start = address - (in_page < kReadBehind ? in_page : kReadBehind);
  __u64 size = kStackPageSize - start % kStackPageSize;
  barrier_var(size);
  memory->size = 0;
  if (size > kStackPageSize || in_page > kStackPageSize - 8) return 0;
  if (bpf_probe_read_user(memory->bytes, size, (const void*)start) != 0) return 0;
  memory->start = start;
  memory->size = size - 7;  // So that one comparison says whether a whole word is inside.
  return 1;
}

UNWIND_INLINE int UnwindRead(struct UnwindMemory* memory, __u64 address, __u64* word) {
  if (address - memory->start >= memory->size && !ReadPage(memory, address)) return 0;
  *word = *(const __u64*)&memory->bytes[(address - memory->start) % kStackPageSize];
  return 1;
}

static __always_inline const struct KernelRow* RowAt(__u32 index) {
  const struct RowPair* pair = Element(&rows, index / 2);
  return pair ? &pair->rows[index % 2] : 0;
}

// The functions that are not static are verified once, whoever calls them. Both searches keep
// their position in memory that the verifier does not track, or it would try every path.

// The rule's number, or -1 if the page is not loaded.
__noinline int FindRuleNumber(__u32 table, __u64 address, __u32* position) {
  const struct CodePageKey key = {table, address >> kCodePageBits};
  const struct CodePage* page = bpf_map_lookup_elem(&code_pages, &key);
  volatile __u32* found = position;
  if (!page || !found) return -1;
  *found = page->first_row;
  for (__u32 stride = 1 << (kCodePageBits - 1); stride != 0; stride /= 2) {
    const __u32 next = *found + stride;
    if (next >= page->first_row + page->row_count) continue;
    const struct KernelRow* row = RowAt(next);
    if (row && row->offset <= (__u16)address) *found = next;
  }
  const struct KernelRow* row = RowAt(*found);
  return row ? row->rule : -1;
}

// Puts the rule for `address` into `entry`. Zero if user space has not loaded it.
__noinline int FillRule(__u64 space_key, __u32 generation, __u64 address,
                        struct CachedRule* entry) {
  const struct KernelSpace* space = bpf_map_lookup_elem(&spaces, &space_key);
  if (!space || !entry || space->generation != generation) return 0;
  entry->generation = 0;
  volatile __u32* found = (__u32*)&entry->address;
  *found = 0;
  for (__u32 stride = kMostKernelMappings / 2; stride != 0; stride /= 2) {
    const __u32 next = (*found + stride) % kMostKernelMappings;
    if (next < space->mapping_count && space->mappings[next].start <= address) *found = next;
  }
  const struct KernelMapping* mapping = &space->mappings[*found % kMostKernelMappings];
  if (address - mapping->start >= mapping->size) return 0;

  const int number = mapping->table == 0 ? 0
                                         : FindRuleNumber(mapping->table, address - mapping->bias,
                                                          (__u32*)&entry->address);
  const struct UnwindRule* rule = Element(&rules, number);
  if (!rule) return 0;
  entry->rule = *rule;
  entry->address = address;
  entry->generation = generation;
  return 1;
}

struct WalkContext {
  struct Scratch* scratch;
};

static __always_inline struct CachedRule* CacheEntry(struct Scratch* scratch, __u64 address,
                                                     __u32 generation) {
  return &scratch->cache[(address + generation) * 0x9e3779b97f4a7c15 >> (64 - kRuleCacheBits)];
}

// Zero if there is no room for the frame.
static __always_inline int AddFrame(struct StackRecord* record, __u64 address) {
  __u64 position = record->kernel_frames + record->user_frames;
  barrier_var(position);
  if (record->user_frames >= kMostUserFrames || position >= kMostFrames) return 0;
  record->frames[position] = address;
  ++record->user_frames;
  record->sample.stack_hash = MixWord(record->sample.stack_hash, address);
  return 1;
}

static __always_inline long EndWalk(struct StackRecord* record, enum StepResult result) {
  record->end = result == kStepRoot     ? kEndRoot
                : result == kStepNoRule ? kEndNoUnwindInfo
                                        : kEndUnreadable;
  return 1;
}

// With the kernel's defences against speculation, returning from a function costs more than a step.
// So each call takes several ordinary frames, and then one of any kind.
static long WalkFrames(__u32 index, struct WalkContext* context) {
  (void)index;
  struct Scratch* scratch = context->scratch;
  struct StackRecord* record = &scratch->record;
  struct UnwindState* state = &record->state;
  const __u32 generation = record->sample.generation;

#pragma nounroll
  for (int frame = 0; frame < kFramesPerCall; ++frame) {
    const __u64 address = FrameAddress(state);
    const struct CachedRule* entry = CacheEntry(scratch, address, generation);
    if (entry->address != address || entry->generation != generation) break;
    const struct UnwindRule rule = {
        .cfa_offset = entry->rule.cfa_offset,
        .return_offset = entry->rule.return_offset,
        .fp_offset = entry->rule.fp_offset,
        .bx_offset = entry->rule.bx_offset,
        .kind = kUnwindOffset,
        .cfa_register = entry->rule.cfa_register == kRegisterFp ? kRegisterFp : kRegisterSp};
    if (entry->rule.kind != rule.kind || entry->rule.flags != rule.flags ||
        entry->rule.cfa_register != rule.cfa_register)
      break;
    if (!AddFrame(record, address)) return 1;
    const enum StepResult result = UnwindStep(state, &rule, &scratch->memory);
    if (result != kStepMoved) return EndWalk(record, result);
  }

  const __u64 address = FrameAddress(state);
  struct CachedRule* entry = CacheEntry(scratch, address, generation);
  if ((entry->address != address || entry->generation != generation) &&
      !FillRule(record->sample.space_key, generation, address, entry)) {
    record->end = kEndCopied;
    return 1;
  }
  if (!AddFrame(record, RecordedAddress(state, &entry->rule))) return 1;
  if (entry->rule.kind == kUnwindNone && scratch->first_bare.address == 0) {
    scratch->first_bare = BareFrameAt(state);
  }
  const enum StepResult result = UnwindStep(state, &entry->rule, &scratch->memory);
  return result == kStepMoved ? 0 : EndWalk(record, result);
}

// Zero for a 32-bit program, whose stacks we cannot walk.
static __always_inline int ReadUserRegisters(struct task_struct* task, struct SavedRegisters* saved,
                                             struct UnwindState* state) {
  __u64* registers = state->registers;
  bpf_probe_read_kernel(saved, sizeof *saved, (const void*)bpf_task_pt_regs(task));
#ifdef UNWIND_ARM64
  for (int number = 0; number < kRegisterCount; ++number) registers[number] = saved->x[number];
  state->thread_pointer = task->thread.uw.tp_value;
  const int is_64_bit = (saved->pstate & 0x10) == 0;
#else
  const __u64 by_number[] = {saved->ax,  saved->dx,  saved->cx,  saved->bx, saved->si,  saved->di,
                             saved->bp,  saved->sp,  saved->r8,  saved->r9, saved->r10, saved->r11,
                             saved->r12, saved->r13, saved->r14, saved->r15};
  __builtin_memcpy(registers, by_number, sizeof by_number);
  state->thread_pointer = task->thread.fsbase;
  const int is_64_bit = (__u16)saved->cs != 0x23;
#endif
  BeginFrameAt(state, saved->ip);
  return is_64_bit;
}

// While exec builds the new address space, the saved registers still belong to the old one.
static __always_inline int HasUserStack(struct task_struct* task) {
  return !(task->flags & kTaskWithoutUserCode) && task->mm && task->mm->start_code != 0;
}

// Leaves the frames, their hash and how the walk ended in the scratch record.
static __always_inline void WalkUserStack(struct Scratch* scratch, struct task_struct* task) {
  struct StackRecord* record = &scratch->record;
  record->end = kEndRoot;
  if (!HasUserStack(task)) return;
  record->end = kEndNoUnwindInfo;
  if (!ReadUserRegisters(task, &scratch->saved, &record->state)) return;
  scratch->memory.size = 0;
  scratch->first_bare.address = 0;

  record->end = kEndCopied;
  const struct KernelSpace* space = bpf_map_lookup_elem(&spaces, &record->sample.space_key);
  if (!space) return;
  record->sample.generation = space->generation;
  record->end = kEndTooDeep;
  struct WalkContext context = {scratch};
  bpf_loop(kMostUserFrames, WalkFrames, &context, 0);
}
