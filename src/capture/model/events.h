#pragma once

// The samples and process events that the kernel reports, through BPF or through perf events.

#include <array>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/monotonic.h"
#include "capture/model/allocation.h"
#include "capture/model/wait_target.h"
#include "profile/frame.h"
#include "profile/value.h"
#include "runtimes/user_stack.h"
#include "symbols/code_mapping.h"

namespace pilotlight {

// A stack as addresses, innermost first. Samples with the same stack share one.
struct RawStack : UserStack {
  std::vector<std::uint64_t> kernel;
  std::uint32_t generation = 0;  // Of the mappings that the BPF unwinder used, if it ran.
  bool starts_in_probe = false;  // Its innermost frames are in our own library, and are not shown.
  std::string_view placeholder;  // If set, the name of the only frame.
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
struct WaitInfo {
  std::string_view label;                  // Its best guess at `wait`.
  RuntimeAddress futex;                    // Zero unless it is on a futex that may be a lock.
  std::string_view kernel_lock;            // The name of the kernel's lock, if it is on one.
  bool is_lock = false;                    // For certain.
  bool holder_unknown = false;             // For lock_blame; the stack is then the waiter's.
  bool futex_is_foreign = false;           // Its address is one in another process.
  std::shared_ptr<const RawStack> waiter;  // For lock_blame.

  WaitTarget target = kOnUnknown;
  std::string peer;  // Of the socket that it is on.
  Instant thread_start;
  Instant since;        // When the whole wait began, even before the capture. Zero if unknown.
  bool ended = false;   // This sample has its end.
  bool is_sum = false;  // Of many short waits, which lie anywhere in its span.
  int waiter_pid = 0;   // In the sample of a thread that releases a lock.
};

struct RawSample {
  Instant time;           // When the stack was taken; it decides which mappings apply.
  std::string_view type;  // Names a type of this capture.
  Value value;
  Duration earlier{};  // The sample stands for the time from this long before `time`,
  Duration span{};     // and for this long.
  int pid = 0;
  int tid = 0;
  ThreadName thread_name;         // Empty if the kernel did not say.
  std::uint64_t process_key = 0;  // The BPF programs' name for the process; zero without them.
  std::shared_ptr<RawStack> stack;
  RuntimeAddress precise_leaf;  // Where a hardware event happened; the interrupt comes later.
  std::vector<std::pair<std::string_view, std::string>> labels;
  std::optional<Allocation> allocation;  // Instead of a type and a value.
  std::optional<WaitInfo> wait;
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
