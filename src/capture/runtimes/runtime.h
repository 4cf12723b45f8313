#pragma once

// The interface of a language's module. All of it runs on the capture thread.

#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "capture/events.h"
#include "capture/process/code_files.h"
#include "capture/runtimes/managed.h"
#include "capture/runtimes/process_memory.h"

namespace pilotlight {

// What a module may ask of capture, about one process. It outlives the module's Runtime.
class RuntimeHost {
 public:
  virtual ~RuntimeHost() = default;

  virtual int pid() const = 0;
  virtual const ProcessMemory& memory() const = 0;

  // From now on each sample in the kernel runs that reader, with this as NoteTaker::layout.
  template <class Layout>
  void Publish(NoteReader reader, const Layout& layout) {
    static_assert(sizeof layout <= sizeof(NoteTaker::layout));
    PublishBytes(reader, {reinterpret_cast<const char*>(&layout), sizeof layout});
  }

  // Lets waits on condition variables count as `lock`, where Weave sets ManagedParts::lock.
  virtual void WatchOwnLocks() = 0;

  // Has the next samples fetched sooner. Call it on meeting new code, which may not last.
  virtual void Hurry() = 0;

 private:
  virtual void PublishBytes(NoteReader reader, std::string_view layout) = 0;
};

// One sample, as a module sees it. `stack.managed` is not null.
struct RuntimeSample {
  RawStack& stack;
  const Space& space;
  int tid = 0;
  Instant time;

  ManagedParts& managed() const { return *stack.managed; }
};

struct Candidate;

// One language's runtime in one process.
class Runtime {
 public:
  virtual ~Runtime() = default;

  // Such as "CPython 3.11". Empty if it is nothing that `check` should mention.
  virtual std::string_view name() const = 0;

  // Each binary that is offered after the one that it was attached for.
  virtual void Notice(const Candidate& /*candidate*/) {}

  // Code that only Walk can step through. The kernel then sends a copy of each such stack.
  virtual bool Owns(RuntimeAddress /*address*/) const { return false; }

  // With `stack.rest->state` in code that it owns: appends frames to `stack.user`, at least one,
  // places its own there, and moves the state. Returns how the stack ends, or nothing to have the
  // native walk go on.
  virtual std::optional<Cut> Walk(const RuntimeSample& /*sample*/) { return Cut::kUnknownRuntime; }

  // For a sample on which the kernel ran no reader: may run its own and return which. Reads see the
  // copy of the stack as it was, and other memory as it is now. That is the same only if
  // `thread_is_still`.
  virtual std::optional<NoteReader> TakeNotes(NoteTaker& /*taker*/, bool /*thread_is_still*/) {
    return std::nullopt;
  }

  // With the walk finished: turns its notes into placements, labels or a lock, or sets `unread`.
  // It may also change `stack.cut`. Samples with equal frames and notes share the outcome, unless
  // it clears `settled`. `stack.rest` is still set if user space has just walked it.
  virtual void Weave(const RuntimeSample& sample) = 0;

  // What it keeps only to spare reading the process again. It is dropped between samples.
  virtual std::size_t CacheBytes() const { return 0; }
  virtual void DropCaches() {}
};

// Roughly what a frame costs us.
inline std::size_t BytesOf(const ManagedFrame& frame) {
  std::size_t bytes = 2 * sizeof frame;
  for (const LineText& line : frame.lines) {
    bytes += sizeof line + line.function.size() + line.file.size();
  }
  return bytes;
}

// A binary that a process has mapped, or with no `image`, its anonymous code.
struct Candidate {
  std::string_view path;
  const Image* image = nullptr;
  std::uint64_t bias = 0;  // Runtime address minus ELF address.

  // Where one of Image::landmarks is in the process. Zero if there is none.
  std::uint64_t Find(std::string_view landmark) const;
};

// Anonymous code, or a file that is no binary: some compilers keep their code in a memfd.
inline bool IsGeneratedCode(const Space::Mapping& mapping) {
  return !mapping.file || mapping.file->state == CodeFile::State::kUnusable;
}

struct RuntimeModule {
  std::string_view name;  // Without a version: "CPython".

  // The executable is always offered, and so is each binary that a walk passes through. Those whose
  // names start with this are offered even before.
  std::string_view library_prefix;

  // Null if the binary is not its runtime. Fails with kUnavailable to be asked again, while the
  // runtime is starting. Any other error, such as an unknown version, is final and shown to users.
  Result<std::unique_ptr<Runtime>> (*attach)(const Candidate&, RuntimeHost&);
};

// In the order in which they weave.
std::span<const RuntimeModule> RuntimeModules();

}  // namespace pilotlight
