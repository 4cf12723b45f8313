#pragma once

// The one interface between capture and a language runtime. For each sample:
//
//   1. The native stack is unwound. A runtime whose code has no unwind tables and no frame pointers
//      takes over for the code that it Owns, in Walk.
//   2. A runtime whose frames are off the native stack has its reader copy them (reader.h).
//   3. MergeFrames names those frames, and places them among the native ones.
//
// Apart from samples, capture polls each runtime for what no thread shows (poll.h).
//
// All of it runs on the capture thread.

#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/monotonic.h"
#include "base/result.h"
#include "runtimes/lock_holder.h"
#include "runtimes/managed_stack.h"
#include "runtimes/process_memory.h"
#include "runtimes/user_stack.h"
#include "symbols/code_file.h"

namespace pilotlight {

// What capture does for a module, in one process. It outlives the module's Runtime.
class RuntimeHost {
 public:
  virtual ~RuntimeHost() = default;

  virtual int pid() const = 0;
  virtual const ProcessMemory& memory() const = 0;

  // From now on each sample in the kernel runs that reader, with this as ReaderContext::layout.
  template <class Layout>
  void Publish(ReaderId reader, const Layout& layout) {
    static_assert(sizeof layout <= sizeof(ReaderContext::layout));
    PublishBytes(reader, {reinterpret_cast<const char*>(&layout), sizeof layout});
  }

  // For a runtime whose locks sleep as condition variables do: such a wait then counts as `lock`
  // if MergeFrames sets ManagedStack::lock.
  virtual void WatchOwnLocks() = 0;

  // Has the next samples fetched sooner. Call it on meeting new code, which may not last.
  virtual void DrainSoon() = 0;

 private:
  virtual void PublishBytes(ReaderId reader, std::string_view layout) = 0;
};

// One sample, as a module sees it. `stack.managed` is not null.
struct RuntimeSample {
  UserStack& stack;
  const Space& space;
  int tid = 0;
  Instant time;

  ManagedStack& managed() const { return *stack.managed; }
};

struct LoadedBinary;
class Poll;

// One language's runtime in one process.
class Runtime {
 public:
  virtual ~Runtime() = default;

  // Such as "CPython 3.11". Empty if it is nothing that `check` should mention.
  virtual std::string_view name() const = 0;

  // The process has mapped another binary, after the one that the runtime was found in.
  virtual void AddBinary(const LoadedBinary& /*binary*/) {}

  // Whether only Walk can unwind this code. The kernel then sends a copy of each stack through it.
  virtual bool Owns(const Space& /*space*/, RuntimeAddress /*address*/) const { return false; }

  // Unwinds from `stack.rest->state`, which is in its own code. It appends at least one frame to
  // `stack.user`, adds placements for them, and advances the state. Returns how the stack ends, or
  // nothing to let native unwinding go on.
  virtual std::optional<Cut> Walk(const RuntimeSample& /*sample*/) { return Cut::kUnknownRuntime; }

  // Runs its reader in user space, for a sample on which the kernel ran none, and returns the
  // reader's id. Reads see the stack as it was copied, but other memory as it is now. The two agree
  // only if `thread_is_still`: it has been blocked ever since.
  virtual std::optional<ReaderId> RunReader(ReaderContext& /*context*/, bool /*thread_is_still*/) {
    return std::nullopt;
  }

  // Once the stack is unwound: turns its reader's output into placements, labels or a lock, or sets
  // `unread`. It may also change `stack.cut`. Later samples with the same frames and output reuse
  // the result, unless it clears `is_reusable`. `stack.rest` is still set if user space has just
  // unwound the stack.
  virtual void MergeFrames(const RuntimeSample& /*sample*/) {}

  // Called at random moments, several times a second, to report the tasks that wait without a
  // thread. False if the program has none to look for: it is then called only once a batch.
  virtual bool PollTasks(Poll& /*poll*/) { return false; }

  // Called once when the runtime is found, and at the end of each batch, to report its own heap.
  virtual void PollMemory(Poll& /*poll*/) {}

  // A thread's whole name, of which the kernel keeps 15 bytes. Empty to use the kernel's. It is
  // asked once a batch for each thread that has samples. `tid` is in our PID namespace.
  virtual std::string NameOfThread(int /*tid*/, std::string_view /*kernel_name*/) { return {}; }

  // Who holds, at this moment, the lock that MergeFrames has named in `waiter`'s stack. It is asked
  // before and after the holder is sampled, so it should take only a few reads. Nothing if the lock
  // is not its own or records no owner: the thread that next wakes the waiter is then blamed.
  virtual std::optional<LockHolder> HolderOf(const LockWaiter& /*waiter*/) { return std::nullopt; }

  // The size of what it caches to spare reading the process again. That can be dropped between any
  // two samples.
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
struct LoadedBinary {
  std::string_view path;
  const Image* image = nullptr;
  std::uint64_t bias = 0;  // Runtime address minus ELF address.

  // The address in the process of one of Image::runtime_symbols. Zero if there is none.
  std::uint64_t Find(std::string_view symbol) const;
};

// Anonymous code, or a file that is no binary: some compilers keep their code in a memfd.
inline bool IsGeneratedCode(const Space::Mapping& mapping) {
  return !mapping.file || mapping.file->state == CodeFile::State::kUnusable;
}

struct RuntimeModule {
  std::string_view name;  // Without a version: "CPython".

  // `attach` is tried on the executable, on each binary that a stack passes through, and at once on
  // libraries whose names start with this.
  std::string_view library_prefix;

  // Null if the binary is not its runtime. Fails with kUnavailable to be asked again, while the
  // runtime is starting. Any other error, such as an unknown version, is final and shown to users.
  Result<std::unique_ptr<Runtime>> (*attach)(const LoadedBinary&, RuntimeHost&);
};

// All modules, in the order in which they merge their frames.
std::span<const RuntimeModule> RuntimeModules();

}  // namespace pilotlight
