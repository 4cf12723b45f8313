#pragma once

// bpf_get_task_stack leaves out the scheduler's functions, such as schedule, io_schedule and
// mutex_lock, which a wait that has ended does show. So the innermost kernel frames of a task that
// is off the CPU are walked here too: by the kernel's ORC table if it has one, else by frame
// pointers. User space keeps only as much of this walk as the kernel's own confirms.

#include "capture/sampling/bpf/programs/maps.h"

// The kernel's struct orc_entry. Its numbers for registers are not the same in every version.
struct OrcEntry {
  __s16 sp_offset;  // From the register `sp_base` to the caller's stack pointer.
  __s16 fp_offset;  // From there to the saved frame pointer.
  __u8 sp_base : 4;
  __u8 saves_fp : 4;
  __u8 unused;
};

enum { kRememberedOrcEntries = 512, kMaxOrcSearchSteps = 32 };

struct OrcTable {
  __u64 addresses;  // Ascending 32-bit offsets, each from its own place. Zero without a table.
  __u64 entries;
  __u32 count;
  __u32 stack_pointer;  // Its number as an `sp_base`.
  struct RememberedOrcEntry {
    __u64 address;
    struct OrcEntry entry;
  } remembered[kRememberedOrcEntries];
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct OrcTable);
} orc_table SEC(".maps");

// Not static, so that its loop is verified only once.
__noinline int FindOrcEntry(__u64 address, struct OrcEntry* entry) {
  struct OrcTable* table = Element(&orc_table, 0);
  if (!table || !entry) return 0;
  struct RememberedOrcEntry* slot = &table->remembered[address % kRememberedOrcEntries];
  if (slot->address != address) {
    __u64 first = 0;
    __u64 count = table->count;
#pragma nounroll
    for (int step = 0; step < kMaxOrcSearchSteps && count > 1; ++step) {
      const __u64 place = table->addresses + (first + count / 2) * sizeof(__s32);
      __s32 offset = 0;
      bpf_probe_read_kernel(&offset, sizeof offset, (const void*)place);
      if (place + offset <= address) first += count / 2;
      count -= count / 2;
    }
    bpf_probe_read_kernel(&slot->entry, sizeof *entry,
                          (const void*)(table->entries + first * sizeof *entry));
    slot->address = address;
  }
  *entry = slot->entry;
  return entry->sp_base != 0;
}

#define KERNEL_SYMBOL(text)                                   \
  ({                                                          \
    const char name[] = text;                                 \
    __u64 address = 0;                                        \
    bpf_kallsyms_lookup_name(name, sizeof name, 0, &address); \
    address;                                                  \
  })

// User space runs this once.
SEC("syscall")
int find_orc_table(void* context __attribute__((unused))) {
  struct OrcTable* table = Element(&orc_table, 0);
  if (!table) return 0;
  table->addresses = KERNEL_SYMBOL("__start_orc_unwind_ip");
  table->entries = KERNEL_SYMBOL("__start_orc_unwind");
  table->count = (KERNEL_SYMBOL("__stop_orc_unwind_ip") - table->addresses) / sizeof(__s32);
  // Every function starts out with its frame at the stack pointer.
  struct OrcEntry entry = {};
  if (table->addresses != 0) FindOrcEntry(KERNEL_SYMBOL("schedule"), &entry);
  table->stack_pointer = entry.sp_base;
  return 0;
}

struct InactiveFrame {
  __u64 pc, sp, fp;
  __u64 stack_bottom, stack_top;
};

// Zero outside the task's stack: a walk that goes astray must not touch a device's memory.
static __always_inline __u64 StackWord(const struct InactiveFrame* frame, __u64 address) {
  __u64 word = 0;
  if (address >= frame->stack_bottom && address < frame->stack_top) {
    bpf_probe_read_kernel(&word, sizeof word, (const void*)address);
  }
  return word;
}

// Leaves `pc` zero if there is no telling.
__noinline int StepToCaller(struct InactiveFrame* frame) {
  const struct OrcTable* table = Element(&orc_table, 0);
  if (!frame || !table) return 0;
  struct OrcEntry entry = {};
  if (table->addresses == 0) {
    frame->pc = StackWord(frame, frame->fp + sizeof(__u64));
    frame->fp = StackWord(frame, frame->fp);
  } else if (FindOrcEntry(frame->pc - 1, &entry)) {
    frame->sp = (entry.sp_base == table->stack_pointer ? frame->sp : frame->fp) + entry.sp_offset;
    frame->pc = StackWord(frame, frame->sp - sizeof(__u64));
    if (entry.saves_fp) frame->fp = StackWord(frame, frame->sp + entry.fp_offset);
  } else {
    frame->pc = 0;
  }
  return 0;
}

// From __schedule outwards.
static __always_inline void WalkInactiveStack(struct task_struct* task,
                                              struct BlockedRecord* record) {
  struct InactiveFrame frame = {.stack_bottom = AddressOf(task->stack),
                                .stack_top = AddressOf((void*)bpf_task_pt_regs(task))};
#ifdef UNWIND_ARM64
  frame.fp = task->thread.cpu_context.fp;
  StepToCaller(&frame);  // Out of __switch_to.
#else
  // __switch_to_asm leaves six registers below its return address, of which rbp is the first.
  frame.sp = task->thread.sp + 7 * sizeof(__u64);
  frame.pc = StackWord(&frame, frame.sp - sizeof(__u64));
  frame.fp = StackWord(&frame, frame.sp - 2 * sizeof(__u64));
#endif
#pragma nounroll
  for (int depth = 0; depth < kWalkedKernelFrames; ++depth) {
    record->walked_frames[depth] = frame.pc;
    if (frame.pc != 0) StepToCaller(&frame);
  }
}
