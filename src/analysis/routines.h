#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "analysis/own/activity.h"
#include "analysis/own/provenance.h"
#include "profile/own_code.h"
#include "profile/stack_reader.h"

// Tells code that everything calls from the code that a user could change.
namespace pilotlight {

// The C library, the loader, the vDSO, or an allocator's library.
bool IsSystemLibrary(std::string_view path);
// malloc, free, operator new, mmap and their kin, in the common allocators and runtimes.
bool IsAllocator(std::string_view function);
// An allocator, or a routine that copies, compares, locks, waits or enters the kernel.
bool IsCommonRoutine(std::string_view function);

// Finds the user's own code on stacks. An answer depends on nothing but its stack, so two profiles
// agree. Spans last until the next call, and names as long as the finder and the reader.
//
// A result may hold a plain name, such as "[garbage collection]". That call is a stand-in whose
// `function` is the number of a frame that it replaces, so tell results apart by their names.
class CallerFinder {
 public:
  // For the calls of one StackReader on this dictionary, which must outlive it.
  explicit CallerFinder(const Dictionary& dictionary, const OwnCode& own = {});
  ~CallerFinder();

  // The stack up to its innermost own function that is no thin wrapper. One without own code ends
  // at its innermost function of a package, or else of a standard library. A runtime's own thread
  // becomes a plain name, and a kernel thread stays as it is. Never empty.
  std::span<const Call> Strip(std::span<const Call> calls);
  bool HasOwnCode(std::span<const Call> calls);
  // Only the own functions of Strip. A stack without any becomes one plain name, such as "[flask]"
  // or "[kernel]".
  std::span<const Call> OwnFrames(std::span<const Call> calls);

  // Collection wherever it is on the stack; else the outermost activity.
  Activity ActivityOf(std::span<const Call> calls);
  // Importing, loading classes or libraries, or compiling: what a program does while it warms up.
  bool IsStartup(std::span<const Call> calls);
  // That of the program's source, as far as the stack tells.
  Language LanguageOf(std::span<const Call> calls);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace pilotlight
