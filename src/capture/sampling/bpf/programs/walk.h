#pragma once

// Unwinds the running task's user stack. A frame usually costs one look at the rule cache and a few
// loads from a page of stack that has been copied already: no map search and no read of user
// memory.

#include "capture/sampling/bpf/programs/rule_lookup.h"
#include "unwind/step.h"

enum { kReadBehind = 64, kFramesPerCall = 12 };

// The part of one stack page from `start` to the page's end.
struct UnwindMemory {
  __u64 start;
  __u64 size;
  __u8 bytes[kStackPageSize + 8];
};

struct Scratch {
  __u32 busy;
  __u32 slot;  // Its own index.
  __u64 last_tick;
  __u64 remainder;  // What rounding the last tick's weight left over.
  __u64 copy_next;
  __u64 copy_end;
  __u64 pages_left;
  struct TablelessFrame first_tableless;
  struct RuleFinder finder;
  struct SavedRegisters saved;
  struct StackRecord record;
  struct UnwindMemory memory;
  struct ReaderContext reader;
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);  // A per-CPU array's elements are limited to 32 KiB.
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct Scratch);
} scratches SEC(".maps");

static __always_inline struct Scratch* ScratchAt(__u32 slot) { return Element(&scratches, slot); }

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

// Zero if there is no room for the frame.
static __always_inline int AddFrame(struct StackRecord* record, __u64 address) {
  __u64 position = record->kernel_frames + record->user_frames;
  barrier_var(position);
  if (record->user_frames >= kMaxUserFrames || position >= kMaxFrames) return 0;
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
LOOP_BODY(WalkFrames, Scratch, scratch) {
  struct StackRecord* record = &scratch->record;
  struct UnwindState* state = &record->state;

#pragma nounroll
  for (int frame = 0; frame < kFramesPerCall; ++frame) {
    const __u64 address = FrameAddress(state);
    const struct UnwindRule* cached = CachedRule(&scratch->finder, address);
    if (!cached) break;
    const struct UnwindRule rule = {
        .cfa_offset = cached->cfa_offset,
        .return_offset = cached->return_offset,
        .fp_offset = cached->fp_offset,
        .bx_offset = cached->bx_offset,
        .kind = kUnwindOffset,
        .cfa_register = cached->cfa_register == kRegisterFp ? kRegisterFp : kRegisterSp};
    if (cached->kind != rule.kind || cached->flags != rule.flags ||
        cached->cfa_register != rule.cfa_register)
      break;
    if (!AddFrame(record, address)) return 1;
    const enum StepResult result = UnwindStep(state, &rule, &scratch->memory);
    if (result != kStepMoved) return EndWalk(record, result);
  }

  const struct UnwindRule* rule =
      Element(&rules, FindRuleNumber(&scratch->finder, FrameAddress(state)));
  if (!rule) {
    record->end = kEndCopied;
    return 1;
  }
  if (!AddFrame(record, RecordedAddress(state, rule))) return 1;
  if (rule->kind == kUnwindNone && scratch->first_tableless.address == 0) {
    scratch->first_tableless = TablelessFrameAt(state);
  }
  const enum StepResult result = UnwindStep(state, rule, &scratch->memory);
  return result == kStepMoved ? 0 : EndWalk(record, result);
}

static __always_inline __u64 ThreadPointerOf(struct task_struct* task) {
#ifdef UNWIND_ARM64
  return KERNEL_FIELD(task, thread.uw.tp_value);
#else
  return KERNEL_FIELD(task, thread.fsbase);
#endif
}

static __always_inline const void* SavedRegistersOf(struct task_struct* task) {
#ifdef BASIC_BPF
  // They are at the top of its kernel stack.
  __u64 size = 16 << 10;
  if (bpf_core_field_exists(task->stack_vm_area)) {
    size = (__u64)BPF_CORE_READ(task, stack_vm_area, nr_pages) * settings.page_size;
  }
  return (const char*)BPF_CORE_READ(task, stack) + size - bpf_core_type_size(struct pt_regs);
#else
  return (const void*)bpf_task_pt_regs(task);
#endif
}

// Zero for a 32-bit program, whose stacks we cannot walk.
static __always_inline int ReadUserRegisters(struct task_struct* task, struct SavedRegisters* saved,
                                             struct UnwindState* state) {
  __u64* registers = state->registers;
  bpf_probe_read_kernel(saved, sizeof *saved, SavedRegistersOf(task));
#ifdef UNWIND_ARM64
  for (int number = 0; number < kRegisterCount; ++number) registers[number] = saved->x[number];
  const int is_64_bit = (saved->pstate & 0x10) == 0;
#else
  const __u64 by_number[] = {saved->ax,  saved->dx,  saved->cx,  saved->bx, saved->si,  saved->di,
                             saved->bp,  saved->sp,  saved->r8,  saved->r9, saved->r10, saved->r11,
                             saved->r12, saved->r13, saved->r14, saved->r15};
  __builtin_memcpy(registers, by_number, sizeof by_number);
  const int is_64_bit = (__u16)saved->cs != 0x23;
#endif
  state->thread_pointer = ThreadPointerOf(task);
  BeginFrameAt(state, saved->ip);
  return is_64_bit;
}

// While exec builds the new address space, the saved registers still belong to the old one.
static __always_inline int HasUserStack(struct task_struct* task) {
  const struct mm_struct* memory = KERNEL_FIELD(task, mm);
  return !(KERNEL_FIELD(task, flags) & kTaskWithoutUserCode) && memory &&
         KERNEL_FIELD(memory, start_code) != 0;
}

// Leaves the frames, their hash and how the walk ended in the scratch record.
static __always_inline void WalkUserStack(struct Scratch* scratch, struct task_struct* task) {
  struct StackRecord* record = &scratch->record;
  record->end = kEndRoot;
  if (!HasUserStack(task)) return;
  record->end = kEndNoUnwindInfo;
  if (!ReadUserRegisters(task, &scratch->saved, &record->state)) return;
  scratch->memory.size = 0;
  scratch->first_tableless.address = 0;

  record->end = kEndCopied;
  record->sample.generation =
      BeginFinding(&scratch->finder, record->sample.process_key, FrameAddress(&record->state));
  if (record->sample.generation == 0) return;
  record->end = kEndTooDeep;
  REPEAT(WalkFrames, scratch, kMaxUserFrames);
}
