#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "profile/stack_reader.h"

// Tells code that everything calls from the code that a user could change.
namespace pilotlight {

// The C library, the loader, the vDSO, or an allocator's library.
bool IsSystemLibrary(std::string_view path);
// malloc, free, operator new, mmap and their kin, in the common allocators and runtimes.
bool IsAllocator(std::string_view function);
// An allocator, or a routine that copies, compares, locks, waits or enters the kernel.
bool IsCommonRoutine(std::string_view function);

// Finds the function that asked for the work at the top of a stack.
class CallerFinder {
 public:
  // For the calls of one StackReader on this dictionary, which must outlive it.
  explicit CallerFinder(const Dictionary& dictionary) : dictionary_(dictionary) {}

  // The stack without the kernel, the C library and the common routines at its top. A stack of
  // nothing else, such as a kernel thread's, stays as it is.
  std::span<const Call> Strip(std::span<const Call> calls);

 private:
  enum class Role : std::uint8_t { kUnjudged, kOwnCode, kRoutine, kAllocator };
  Role RoleOf(const Call& call);
  bool InSystemLibrary(const Call& call);

  const Dictionary& dictionary_;
  std::vector<Role> functions_;
  std::vector<Role> binaries_;
};

}  // namespace pilotlight
