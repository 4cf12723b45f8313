#pragma once

#include <vector>

#include "base/result.h"
#include "capture/options.h"

namespace pilotlight {

// Says what is wrong with a target: a dead pid, a thread's id, a directory that is no cgroup.
Result<> CheckTarget(const Target& target);

// The processes that belong to the target now.
std::vector<int> ListMembers(const Target& target);

// Whether the target is a cgroup of the unified hierarchy, which the kernel can test membership of.
bool IsCgroupV2(const Target& target);

}  // namespace pilotlight
