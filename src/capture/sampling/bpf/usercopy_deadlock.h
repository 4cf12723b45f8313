#pragma once

// From Linux 5.19 on, HARDENED_USERCOPY takes a lock when a BPF program reads user memory, which
// can deadlock in an interrupt. The kernel's commit d319f344561d mended that in 6.1.36 and 6.3.10.
// Vendors backport both the fault and the fix, so a version can only prove a kernel safe.

#include <cstdint>
#include <functional>
#include <string_view>

#include "base/result.h"
#include "capture/sampling/bpf/bpf_object.h"
#include "capture/sampling/bpf/support.h"

namespace pilotlight {

bool IsPastUsercopyDeadlock(KernelVersion version);

// Whether the instruction at an address in the kernel is a call of a function.
using CallTest = std::function<bool(std::uint64_t instruction, std::uint64_t function)>;

// `symbols` is the text of /proc/kallsyms.
bool HasUsercopyDeadlock(std::string_view symbols, const CallTest& is_call_of);

// Before the object is loaded, and after. Nothing may be attached until the second has passed.
void PrepareDeadlockCheck(BpfObject& object);
Result<> CheckForDeadlock(const BpfObject& object);

}  // namespace pilotlight
