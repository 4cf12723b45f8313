#pragma once

// CPython keeps dead dicts, lists, tuples and floats for reuse, without the allocator's knowing. A
// function that leaks them is handed those of one that only churns, and the blame would stay with
// that one. So a sampled object of these types is looked at for a while, and stops counting as live
// if it turns out to have died. Call these with the GIL.

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(hidden)

namespace pilotlight::heap {

void FindReusedTypes();

// Both return how many bytes this thread may allocate until ForgetReusedObjects is next due.
// `block` has just been sampled, and is yet to be filled.
std::int64_t WatchForReuse(const void* block, std::size_t size);
std::int64_t ForgetReusedObjects();

}  // namespace pilotlight::heap

#pragma GCC visibility pop
