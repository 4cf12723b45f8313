#pragma once

// Passing a call on to the real allocator. Unless it is sampled, that is a test and a jump.

#include <cstddef>

#include "heap/live_table.h"
#include "heap/sampler.h"

#pragma GCC visibility push(hidden)

namespace pilotlight::heap {

template <auto kAllocate, class... Arguments>
[[gnu::noinline, gnu::cold]] void* AllocateSampled(std::size_t size, const void* caller,
                                                   Arguments... arguments) {
  void* block = kAllocate(arguments...);
  SampleBlock(block, size, caller);
  return block;
}

// Always inlined, so that the return address is that of the program's call.
template <auto kAllocate, class... Arguments>
[[gnu::always_inline]] inline void* Allocate(std::size_t size, Arguments... arguments) {
  if (!CountDown(size)) return kAllocate(arguments...);
  return AllocateSampled<kAllocate>(size, __builtin_return_address(0), arguments...);
}

template <auto kFree, class... Arguments>
[[gnu::noinline, gnu::cold]] void FreeSampled(void* block, Arguments... arguments) {
  RemoveBlock(block);
  kFree(block, arguments...);
}

template <auto kFree, class... Arguments>
[[gnu::always_inline]] inline void Free(void* block, Arguments... arguments) {
  if (MayBeLive(block)) return FreeSampled<kFree>(block, arguments...);
  kFree(block, arguments...);
}

template <auto kResize, class... Arguments>
[[gnu::noinline, gnu::cold]] void* ResizeSampled(const void* caller, void* old, std::size_t size,
                                                 Arguments... arguments) {
  const std::optional<AllocationInfo> info = RemoveBlock(old);
  void* block = kResize(old, size, arguments...);
  if (info && block == nullptr && size != 0) AddBlock(old, *info);
  if (CountDown(size)) SampleBlock(block, size, caller);
  return block;
}

// Counts as a free and a new allocation, whether or not the block moves.
template <auto kResize, class... Arguments>
[[gnu::always_inline]] inline void* Resize(void* old, std::size_t size, Arguments... arguments) {
  if (!MayBeLive(old) && !CountDown(size)) return kResize(old, size, arguments...);
  return ResizeSampled<kResize>(__builtin_return_address(0), old, size, arguments...);
}

}  // namespace pilotlight::heap

#pragma GCC visibility pop
