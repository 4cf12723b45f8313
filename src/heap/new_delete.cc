// Stands in for C++'s new and delete, which jemalloc and tcmalloc serve without calling malloc.
// Exceptions pass through these functions, so they hold nothing that needs cleaning up.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <type_traits>

#include "heap/live_table.h"
#include "heap/next.h"
#include "heap/sampler.h"

namespace pilotlight::heap {
namespace {

using std::align_val_t;
using std::nothrow_t;
using std::size_t;

// Each operator's mangled name.
constexpr std::string_view kOperators[] = {
    "_Znwm",
    "_Znam",
    "_ZnwmRKSt9nothrow_t",
    "_ZnamRKSt9nothrow_t",
    "_ZnwmSt11align_val_t",
    "_ZnamSt11align_val_t",
    "_ZnwmSt11align_val_tRKSt9nothrow_t",
    "_ZnamSt11align_val_tRKSt9nothrow_t",
    "_ZdlPv",
    "_ZdaPv",
    "_ZdlPvm",
    "_ZdaPvm",
    "_ZdlPvRKSt9nothrow_t",
    "_ZdaPvRKSt9nothrow_t",
    "_ZdlPvSt11align_val_t",
    "_ZdaPvSt11align_val_t",
    "_ZdlPvmSt11align_val_t",
    "_ZdaPvmSt11align_val_t",
    "_ZdlPvSt11align_val_tRKSt9nothrow_t",
    "_ZdaPvSt11align_val_tRKSt9nothrow_t",
};

template <SymbolName kName>
constexpr size_t kIndex = std::ranges::find(kOperators, kName.text) - kOperators;

// Who would serve the operators without us.
enum class Provider {
  kUnknown,
  kStandard,   // The standard library, or nobody yet. We call malloc as it would, a frame sooner.
  kAllocator,  // The library that provides malloc. We count what it hands out.
  kOther,      // The program. What its operators take from malloc or mmap is counted there.
};

constinit std::atomic<Provider> provider;
constinit std::atomic<void*> next_operators[std::size(kOperators)];

bool IsInLibrary(const void* code, const char* name) {
  Dl_info place{};
  return dladdr(code, &place) != 0 && std::strstr(place.dli_fname, name) != nullptr;
}

Provider Identify() {
  if (FindOptional("_Znwm") == nullptr) return Provider::kStandard;
  bool standard = true;
  for (size_t index = 0; index < std::size(kOperators); ++index) {
    const char* name = kOperators[index].data();
    next_operators[index] = FindOptional(name);
    // The standard library's operators call one another, and so reach any that was replaced.
    standard = standard && IsInLibrary(dlsym(RTLD_DEFAULT, name), "libpilotlight-heap") &&
               (IsInLibrary(next_operators[index], "/libstdc++.so") ||
                IsInLibrary(next_operators[index], "/libc++"));
  }
  if (standard) return Provider::kStandard;
  return IsInAllocator(next_operators[0]) ? Provider::kAllocator : Provider::kOther;
}

Provider CurrentProvider() {
  if (provider == Provider::kUnknown) [[unlikely]] {
    provider = Identify();
  }
  return provider;
}

[[gnu::constructor]] void FindOperators() { CurrentProvider(); }

// A C program can load C++ code, whose standard library then is in that code's scope alone.
void* FindInScopeOf(const void* code, const char* name) {
  Dl_info place{};
  const char* caller = dladdr(code, &place) != 0 ? place.dli_fname : "";
  for (const char* library : {caller, "libstdc++.so.6", "libc++.so.1"}) {
    void* scope = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    if (scope == nullptr) continue;
    void* found = dlsym(scope, name);
    dlclose(scope);
    if (found != nullptr && !IsInLibrary(found, "libpilotlight-heap")) return found;
  }
  return nullptr;
}

void* FromMalloc(size_t size) { return std::malloc(std::max<size_t>(size, 1)); }
void* FromMalloc(size_t size, const nothrow_t* /*tag*/) { return FromMalloc(size); }
void* FromMalloc(size_t size, align_val_t alignment, const nothrow_t* /*tag*/ = nullptr) {
  void* block = nullptr;
  const size_t boundary = std::max(static_cast<size_t>(alignment), sizeof block);
  return posix_memalign(&block, boundary, std::max<size_t>(size, 1)) == 0 ? block : nullptr;
}

// A reference to the nothrow tag travels as the pointer that it is.
template <SymbolName kName, class... Rest>
[[gnu::always_inline]] inline void* New(size_t size, Rest... rest) {
  const Provider serving = CurrentProvider();
  void* next = next_operators[kIndex<kName>];
  if (serving == Provider::kStandard || next == nullptr) {
    if (void* block = FromMalloc(size, rest...)) return block;
    // Only the real one can run the new-handler and throw.
    if (next == nullptr) next = FindInScopeOf(__builtin_return_address(0), kName.text);
    if (next == nullptr && (std::is_pointer_v<Rest> || ...)) return nullptr;
    if (next == nullptr) std::abort();
  }
  const auto allocate = reinterpret_cast<void* (*)(size_t, Rest...)>(next);
  if (serving != Provider::kAllocator) return allocate(size, rest...);
  const std::uint64_t before = bytes_until_sample;
  void* block = allocate(size, rest...);
  const bool went_through_malloc = bytes_until_sample != before;
  if (!went_through_malloc && CountDown(size)) {
    SampleBlock(block, size, __builtin_return_address(0));
  }
  return block;
}

template <SymbolName kName, class... Rest>
void Delete(void* block, Rest... rest) {
  const Provider serving = CurrentProvider();
  void* next = next_operators[kIndex<kName>];
  if (serving == Provider::kStandard || next == nullptr) return std::free(block);
  if (serving == Provider::kAllocator && MayBeLive(block)) RemoveBlock(block);
  reinterpret_cast<void (*)(void*, Rest...)>(next)(block, rest...);
}

}  // namespace
}  // namespace pilotlight::heap

// <new> has declared these with default visibility.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
using pilotlight::heap::Delete;
using pilotlight::heap::New;
using std::align_val_t;
using std::nothrow_t;
using std::size_t;

void* operator new(size_t size) { return New<"_Znwm">(size); }
void* operator new[](size_t size) { return New<"_Znam">(size); }
void* operator new(size_t size, const nothrow_t& tag) noexcept {
  return New<"_ZnwmRKSt9nothrow_t">(size, &tag);
}
void* operator new[](size_t size, const nothrow_t& tag) noexcept {
  return New<"_ZnamRKSt9nothrow_t">(size, &tag);
}
void* operator new(size_t size, align_val_t alignment) {
  return New<"_ZnwmSt11align_val_t">(size, alignment);
}
void* operator new[](size_t size, align_val_t alignment) {
  return New<"_ZnamSt11align_val_t">(size, alignment);
}
void* operator new(size_t size, align_val_t alignment, const nothrow_t& tag) noexcept {
  return New<"_ZnwmSt11align_val_tRKSt9nothrow_t">(size, alignment, &tag);
}
void* operator new[](size_t size, align_val_t alignment, const nothrow_t& tag) noexcept {
  return New<"_ZnamSt11align_val_tRKSt9nothrow_t">(size, alignment, &tag);
}

void operator delete(void* block) noexcept { Delete<"_ZdlPv">(block); }
void operator delete[](void* block) noexcept { Delete<"_ZdaPv">(block); }
void operator delete(void* block, size_t size) noexcept { Delete<"_ZdlPvm">(block, size); }
void operator delete[](void* block, size_t size) noexcept { Delete<"_ZdaPvm">(block, size); }
void operator delete(void* block, const nothrow_t& tag) noexcept {
  Delete<"_ZdlPvRKSt9nothrow_t">(block, &tag);
}
void operator delete[](void* block, const nothrow_t& tag) noexcept {
  Delete<"_ZdaPvRKSt9nothrow_t">(block, &tag);
}
void operator delete(void* block, align_val_t alignment) noexcept {
  Delete<"_ZdlPvSt11align_val_t">(block, alignment);
}
void operator delete[](void* block, align_val_t alignment) noexcept {
  Delete<"_ZdaPvSt11align_val_t">(block, alignment);
}
void operator delete(void* block, size_t size, align_val_t alignment) noexcept {
  Delete<"_ZdlPvmSt11align_val_t">(block, size, alignment);
}
void operator delete[](void* block, size_t size, align_val_t alignment) noexcept {
  Delete<"_ZdaPvmSt11align_val_t">(block, size, alignment);
}
void operator delete(void* block, align_val_t alignment, const nothrow_t& tag) noexcept {
  Delete<"_ZdlPvSt11align_val_tRKSt9nothrow_t">(block, alignment, &tag);
}
void operator delete[](void* block, align_val_t alignment, const nothrow_t& tag) noexcept {
  Delete<"_ZdaPvSt11align_val_tRKSt9nothrow_t">(block, alignment, &tag);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
