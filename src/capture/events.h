#pragma once

// What the kernel reports, whichever way it was asked.

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "capture/heap/allocation.h"
#include "capture/runtimes/managed.h"
#include "profile/frame.h"
#include "profile/value.h"
#include "unwind/walker.h"

namespace pilotlight {

using Monotonic = std::chrono::steady_clock;  // CLOCK_MONOTONIC, which the kernel stamps with.
using Instant = Monotonic::time_point;

constexpr Instant InstantFromNanos(std::uint64_t nanos) { return Instant(Duration(nanos)); }

// A stack as addresses, innermost first. Samples with the same stack share one.
struct RawStack {
  struct Blocked {
    int tid = 0;
    std::uint64_t switches = 0;
  };
  struct Unfinished {
    UnwindState state;
    StackCopy copy;
    std::optional<Blocked> blocked;  // If it was read from a thread that had not woken yet.
    // Those that user space has walked, each with its depth, if the process has a runtime.
    std::vector<std::pair<std::size_t, BareFrame>> bare_frames;
  };

  std::vector<std::uint64_t> kernel;
  std::vector<RuntimeAddress> user;
  Cut cut = Cut::kWhole;
  std::unique_ptr<Unfinished> rest;  // Set until user space has walked on from `user`.
  std::uint32_t generation = 0;      // Of the kernel's view of the process, if it walked.
  bool starts_in_probe = false;  // Its innermost frames are in our own library, and are not shown.
  std::string_view stand_in;     // If set, the name of the only frame.
  std::unique_ptr<ManagedParts> managed;  // Null in a process without a runtime.
  // arm64's x30 at the innermost kernel frame, or zero. The kernel walks by frame records, so it
  // skips the caller of a function that has none, or none yet. That caller is here.
  std::uint64_t kernel_link_register = 0;

  Instant files_checked;  // When the tables of all its frames were last seen loaded.

  // What this became in the current batch, under one state of its process's mappings.
  struct {
    std::uint64_t batch = 0;
    std::uint64_t space_version = 0;
    StackId id{};
  } resolved;
};

struct ThreadName {
  std::array<char, 16> bytes{};

  static ThreadName Of(std::string_view text) {
    ThreadName name;
    text.substr(0, text.find('\0')).copy(name.bytes.data(), name.bytes.size() - 1);
    return name;
  }
  std::string_view text() const { return bytes.data(); }
  bool operator==(const ThreadName&) const = default;
};

// What the kernel could tell of a wait, before its stack has names.
struct WaitNote {
  std::string_view label;                  // Its best guess at `wait`.
  RuntimeAddress futex;                    // Zero unless it is on a futex that may be a lock.
  std::string_view kernel_lock;            // The name of the kernel's lock, if it is on one.
  bool is_lock = false;                    // For certain.
  bool holder_unknown = false;             // For lock_blame; the stack is then the waiter's.
  bool futex_is_foreign = false;           // Its address is one in another process.
  std::shared_ptr<const RawStack> waiter;  // For lock_blame.
};

struct RawSample {
  Instant time;           // When the stack was taken; it decides which mappings apply.
  std::string_view type;  // Names a type of this capture.
  Value value;
  Duration earlier{};  // The sample stands for the time from this long before `time`,
  Duration span{};     // and for this long.
  int pid = 0;
  int tid = 0;
  ThreadName thread_name;       // Empty if the kernel did not say.
  std::uint64_t space_key = 0;  // The BPF programs' name for the process; zero without them.
  std::shared_ptr<RawStack> stack;
  RuntimeAddress precise_leaf;  // Where a hardware event happened; the interrupt comes later.
  std::vector<std::pair<std::string_view, std::string>> labels;
  std::optional<Allocation> allocation;  // Instead of a type and a value.
  std::optional<WaitNote> wait;
};

// Identifies a file while it exists.
struct Inode {
  std::uint64_t device = 0;
  std::uint64_t number = 0;
  std::uint64_t generation = 0;  // Zero if unknown. It tells a reused number apart.
};

struct CodeMapping {
  RuntimeAddress start, end;
  FileOffset offset;
  Inode inode;
  std::string path;
};

struct ProcessEvent {
  enum class Kind { kFork, kExec, kRename, kMap, kExit, kRecordsLost };

  Instant time;
  Kind kind{};
  int pid = 0;
  int tid = 0;
  int parent_pid = 0;  // kFork, as is the next.
  int parent_tid = 0;
  ThreadName name;      // kExec and kRename.
  CodeMapping mapping;  // kMap.
};

}  // namespace pilotlight
