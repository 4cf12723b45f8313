#pragma once

// What well-known functions mean when a thread waits below them.

#include <string_view>

namespace pilotlight {

enum class WaitMeaning {
  kUnknown,
  kRest,    // The thread has no job.
  kWork,    // A job is held up, however long it takes.
  kSleep,   // On purpose, though not by the usual system calls.
  kClient,  // For a client to take its answer.
  kLock,    // For a lock that the kernel does not know as one.
  kJoin,    // For another thread to end.
  kQueue,   // For an item, which may be the next job or something that this job needs.
  kJob,     // An executor runs a job, which may be a loop that rests on a queue of its own.
};

struct FrameRule {
  // How the function's name ends, or after a "*", a part of it. Python's names are written
  // "path:function", without the class, which older versions do not record.
  std::string_view pattern;
  WaitMeaning meaning = WaitMeaning::kUnknown;
  // For a function that also runs the jobs: it must have asked for the wait itself.
  bool is_direct = false;
  std::string_view lock;  // With kLock.
};

// Null for nearly all.
const FrameRule* RuleFor(std::string_view name);

// Whether the function only starts threads or carries out waits, whoever asks and why. `binary` is
// the file's name without its folder.
bool IsPlumbing(std::string_view name, std::string_view file, std::string_view binary);

}  // namespace pilotlight
