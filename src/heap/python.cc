// Samples the small objects of CPython, which come from its own pools and not from malloc.
//
// A sampled object is made just too large for the pools. Python then gets it from malloc and gives
// it back to free, where it is seen like any block. So only allocating is hooked, and the far more
// common case of freeing a pooled object costs nothing.

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "heap/next.h"
#include "heap/python_reuse.h"
#include "heap/sampler.h"

namespace pilotlight::heap {
namespace {

using std::size_t;

constexpr size_t kLargestPooled = 512;

// PyMemAllocatorEx and PyObjectArenaAllocator, which have not changed since 3.5.
struct Allocator {
  void* context;
  void* (*allocate)(void* context, size_t size);
  void* (*allocate_zeroed)(void* context, size_t count, size_t size);
  void* (*resize)(void* context, void* block, size_t size);
  void (*free)(void* context, void* block);

  bool operator==(const Allocator&) const = default;
};
struct ArenaAllocator {
  void* context;
  void* (*allocate)(void* context, size_t size);
  void (*free)(void* context, void* arena, size_t size);
};
enum Domain { kMemoryDomain = 1, kObjectDomain = 2 };

constinit Allocator pools{};
constinit ArenaAllocator arenas{};

// The hooks stop for a sample, and in between to look at the last few sampled objects.
constinit thread_local std::int64_t bytes_until_stop = -1;
constinit thread_local std::int64_t bytes_after_stop = -1;  // Negative in a new thread.
constinit std::atomic<bool> samples_objects;

// What malloc sees anyway is not counted.
bool Stops(size_t size) {
  return size <= kLargestPooled && (bytes_until_stop -= static_cast<std::int64_t>(size)) < 0;
}

// Calls `allocate` with a size that the pools pass on if this one is to be sampled, else with zero.
template <class Allocate>
void* Stop(size_t size, const void* caller, Allocate allocate) {
  if (bytes_after_stop < 0) bytes_after_stop = static_cast<std::int64_t>(DrawGap());
  std::int64_t left = bytes_until_stop + bytes_after_stop;
  std::int64_t gap = ForgetReusedObjects();
  const bool is_sampled = left < 0;
  void* block = nullptr;
  if (is_sampled) {
    // That the count falls proves that the block is from malloc, and so that its end will be seen.
    constexpr std::uint64_t kNever = UINT64_MAX / 2;
    const std::uint64_t saved = std::exchange(bytes_until_sample, kNever);
    block = allocate(kLargestPooled + 1);
    const bool is_from_malloc = std::exchange(bytes_until_sample, saved) != kNever;
    if (is_from_malloc) {
      samples_objects.store(true, std::memory_order_relaxed);
      SampleBlock(block, size, caller);
      gap = WatchForReuse(block, size);
    }
    left = static_cast<std::int64_t>(DrawGap());
  }
  bytes_until_stop = std::min(left, gap);
  bytes_after_stop = left - bytes_until_stop;
  return is_sampled ? block : allocate(0);
}

[[gnu::noinline, gnu::cold]] void* AllocateAtStop(size_t size, const void* caller) {
  return Stop(size, caller,
              [=](size_t padded) { return pools.allocate(nullptr, std::max(size, padded)); });
}

void* AllocateObject(void* context, size_t size) {
  if (Stops(size)) return AllocateAtStop(size, __builtin_return_address(0));
  return pools.allocate(context, size);
}

// Python has checked that the product does not overflow.
void* AllocateZeroedObject(void* context, size_t count, size_t size) {
  if (!Stops(count * size)) return pools.allocate_zeroed(context, count, size);
  return Stop(count * size, __builtin_return_address(0), [=](size_t padded) {
    return pools.allocate_zeroed(nullptr, 1, std::max(count * size, padded));
  });
}

void* ResizeObject(void* context, void* old, size_t size) {
  const std::uint64_t before = bytes_until_sample;
  void* block = pools.resize(context, old, size);
  // A block from malloc stays there whatever its new size, and realloc has counted it.
  if (block == nullptr || bytes_until_sample != before || !Stops(size)) return block;
  void* moved = Stop(size, __builtin_return_address(0), [=](size_t padded) {
    return padded == 0 ? block : pools.resize(nullptr, block, padded);
  });
  return moved != nullptr ? moved : block;
}

// Its memory counts when it is handed out as objects.
void* AllocateArena(void* context, size_t size) {
  ignores_mappings = samples_objects.load(std::memory_order_relaxed);
  void* arena = arenas.allocate(context, size);
  ignores_mappings = false;
  return arena;
}

template <class Signature>
Signature* FindInProgram(const char* name) {
  return reinterpret_cast<Signature*>(FindOptional(name, RTLD_DEFAULT));
}

// Before Python starts. PYTHONMALLOC and -X dev then replace the hooks, which does no harm.
[[gnu::constructor]] void HookPython() {
  auto* get = FindInProgram<void(Domain, Allocator*)>("PyMem_GetAllocator");
  if (get == nullptr) return;
  auto* set = FindInProgram<void(Domain, Allocator*)>("PyMem_SetAllocator");
  auto* get_arenas = FindInProgram<void(ArenaAllocator*)>("PyObject_GetArenaAllocator");
  auto* set_arenas = FindInProgram<void(ArenaAllocator*)>("PyObject_SetArenaAllocator");
  // A free-threaded build needs its objects in mimalloc's heaps.
  const bool is_free_threaded = FindInProgram<void()>("_Py_DecRefShared") != nullptr;
  if (set == nullptr || get_arenas == nullptr || set_arenas == nullptr || is_free_threaded) return;
  Allocator of_memory{};
  get(kObjectDomain, &pools);
  get(kMemoryDomain, &of_memory);
  // With a context, as in a debug build, blocks are not where malloc put them.
  if (pools.context != nullptr || pools != of_memory) return;

  FindReusedTypes();
  Allocator hooks{nullptr, AllocateObject, AllocateZeroedObject, ResizeObject, pools.free};
  set(kObjectDomain, &hooks);
  set(kMemoryDomain, &hooks);
  get_arenas(&arenas);
  ArenaAllocator arena_hooks{arenas.context, AllocateArena, arenas.free};
  set_arenas(&arena_hooks);
}

}  // namespace
}  // namespace pilotlight::heap
