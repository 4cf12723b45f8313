#pragma once

// A wait's kernel frames start at __schedule, whether it has ended or not, and whichever hook saw
// it end. Frames are innermost first.

#include <cstdint>
#include <vector>

#include "capture/sampling/bpf/programs/shared.h"

namespace pilotlight {

// Of a thread that is off the CPU: those that the kernel gave, with the scheduler's put back.
std::vector<std::uint64_t> KernelFramesOf(const BlockedRecord& record);

// For frames that were taken as finish_task_switch was entered, to return to `return_address`.
void DropProbedFrame(std::uint64_t return_address, std::vector<std::uint64_t>& frames);

}  // namespace pilotlight
