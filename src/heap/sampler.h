#pragma once

// Decides which allocations are sampled. It allocates nothing, takes no lock and keeps errno.

#include <cstddef>
#include <cstdint>

#include "heap/protocol.h"

#pragma GCC visibility push(hidden)

namespace pilotlight::heap {

// What this thread may still allocate unsampled. Zero in a new thread.
extern constinit thread_local std::uint64_t bytes_until_sample;

// True if the allocation must be passed to SampleBlock. This is all that most allocations pay.
inline bool CountDown(std::size_t size) {
  if (size > bytes_until_sample) [[unlikely]] {
    return true;
  }
  bytes_until_sample -= size;
  return false;
}

// `block` is null if the allocation failed. `caller` is the program's return address.
void SampleBlock(const void* block, std::size_t size, const void* caller);

// For a caller that counts down by itself: the bytes until its next sample.
std::uint64_t DrawGap();

// Set while an allocator maps memory that counts when it is handed out.
extern constinit thread_local bool ignores_mappings;

// Takes every new anonymous mapping, and samples some.
void OfferMapping(PageRange range, const void* caller);

}  // namespace pilotlight::heap

#pragma GCC visibility pop
