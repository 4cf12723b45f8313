#pragma once

// Looks at the kernel's own x86-64 code, which /proc/kcore would not show in a container or under
// lockdown.

#include "capture/sampling/bpf/programs/kernel_types.h"

// Whether the instruction at the first argument is a call of the second.
SEC("raw_tp")
int is_call_of(struct bpf_raw_tracepoint_args* context) {
  struct __attribute__((packed)) {
    __u8 opcode;
    __s32 distance;
  } call;
  const __u64 address = context->args[0];
  return bpf_probe_read_kernel(&call, sizeof call, (const void*)address) == 0 &&
         call.opcode == 0xe8 && address + sizeof call + call.distance == context->args[1];
}
