#pragma once

#include <cstdint>

#include "capture/sampling/bpf/bpf_object.h"
#include "capture/sampling/perf_event.h"
#include "symbols/code_mapping.h"

namespace pilotlight {

// An instruction in a file, in one process or in all that map it.
struct UprobeSite {
  int file = -1;  // A descriptor, so that it is the very file that was examined.
  FileOffset offset;
  int pid = kAnyTask;      // One process with all its threads. Others then pay nothing.
  bool on_return = false;  // Of the function that starts there.
  std::uint64_t cookie = 0;
};

// Fails if the kernel has no uprobes.
Result<> CheckUprobes();

// The kernel restores the instruction when the link is closed, or when we die. Closing waits for
// the kernel's grace periods, which take tens of milliseconds. Any thread may call this.
Result<BpfLink> AttachUprobe(BpfObject& object, const char* program, const UprobeSite& site);

}  // namespace pilotlight
