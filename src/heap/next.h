#pragma once

// The functions that the program would call if we were not there.

#include <dlfcn.h>

#include <atomic>

#pragma GCC visibility push(hidden)

// For the functions that we stand in for; all else is hidden.
#define PILOTLIGHT_EXPORT [[gnu::visibility("default")]]

namespace pilotlight::heap {

template <unsigned kSize>
struct SymbolName {
  constexpr SymbolName(const char (&literal)[kSize]) {
    for (unsigned at = 0; at < kSize; ++at) text[at] = literal[at];
  }
  char text[kSize]{};
};

// dlsym frees the message of an earlier failure, so free must be known before anything is
// allocated.
void FindFree();

inline constinit thread_local bool is_finding = false;

// A function that every libc has, looked up at its first call, which may precede all constructors.
// That call may even come from inside an allocator.
template <SymbolName kName, class Signature>
class Next;

template <SymbolName kName, class Result, class... Arguments>
class Next<kName, Result(Arguments...)> {
 public:
  static Result Call(Arguments... arguments) {
    return function.load(std::memory_order_relaxed)(arguments...);
  }

  // For our constructor: later, dlsym would clear the program's dlerror and take the loader's lock.
  static auto Find() {
    const auto found = reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, kName.text));
    function.store(found, std::memory_order_relaxed);
    return found;
  }

 private:
  static Result FindAndCall(Arguments... arguments) {
    // Before glibc 2.34, a thread's first dlsym calls calloc, and does without if that fails.
    if (is_finding) return Result();
    is_finding = true;
    FindFree();
    const auto found = Find();
    is_finding = false;
    return found(arguments...);
  }

  static constinit inline std::atomic<Result (*)(Arguments...)> function = FindAndCall;
};

// The next definition of a function that may have none. It may allocate.
void* FindOptional(const char* name, void* where = RTLD_NEXT);

// Whether `code` lies in the library that provides the program's malloc.
bool IsInAllocator(const void* code);

}  // namespace pilotlight::heap

#pragma GCC visibility pop
