#pragma once

// How a runtime reports what no thread's sample shows: tasks that wait without a thread, and its
// own heap. Capture calls Runtime::PollTasks and Runtime::PollMemory with one of these.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/monotonic.h"
#include "profile/frame.h"
#include "profile/value.h"
#include "runtimes/managed_stack.h"
#include "symbols/code_file.h"

namespace pilotlight {

struct TlabHooks;

// Both lists have the innermost frame first. The managed frames are the callers of the native ones.
struct PolledStack {
  std::vector<RuntimeAddress> native;  // A caller's address lies inside its call instruction.
  std::vector<std::shared_ptr<const ManagedFrame>> managed;
  Cut cut = Cut::kWhole;
  decltype(ManagedStack::labels) labels;  // That the program gave the task.
};

// It stands for all of Poll::elapsed(): a sum is spread over that time, and a gauge holds in it.
struct PolledSample {
  // Static text: any KnownType, measures too. One that the capture does not collect is ignored.
  std::string_view type;
  Value value;
  // Null for none. Samples that share the pointer share the work of storing it.
  std::shared_ptr<const PolledStack> stack;
  // Stored as they are, so their values must be bounded. The names are static text.
  std::vector<std::pair<std::string_view, std::string>> labels;
  int tid = 0;  // In our PID namespace. Zero for a task, or for the whole process.
  // For `lock` and `lock_blame`: its address, by which it is named as a thread's lock is. Blame
  // without a stack then goes to an unknown holder.
  RuntimeAddress lock;
  // For a measure: the time that it stands for, up to now, if that is not all of Poll::elapsed().
  std::optional<Duration> span;
};

// One look at one process, which runs on meanwhile.
class Poll {
 public:
  virtual ~Poll() = default;

  // Since the last poll of the same kind, or since the runtime was found.
  virtual Duration elapsed() const = 0;
  // Whether the process began during the capture, so that its counters count from zero. If not,
  // what they hold at the first poll is from before.
  virtual bool saw_start() const = 0;
  virtual const Space& space() const = 0;

  // Whether the capture collects the type. Reading what it does not is a waste.
  virtual bool Wants(std::string_view type) const = 0;
  // True once the poll has taken too long, and has to end. This is for hostile or huge processes:
  // ordinary ones are kept cheap by sampling, and a dearer poll only comes less often.
  virtual bool IsOverdue() const = 0;

  // The label `peer` for a descriptor of the process. Empty if it is no connected socket.
  virtual std::string PeerOf(int fd) = 0;

  // A gauge is averaged over the time that has samples, so one that is zero needs a sample too.
  virtual void Add(PolledSample sample) = 0;
  // Counts a poll that could not read `type`, for `check` to show. `reason` is static text that
  // completes "... cannot be read: ", and then gives any remedy after a semicolon.
  virtual void CountFailure(std::string_view type, std::string_view reason) = 0;

  // Has a JVM's allocations sampled for as long as `hooks` lives. Call it at each PollMemory, since
  // it counts the failures.
  virtual void WatchTlabs(const std::shared_ptr<const TlabHooks>& /*hooks*/) {}

  // The time waited by `found` tasks that are waiting now, if one task in `one_in` was looked at.
  Value Waited(std::uint64_t found = 1, double one_in = 1) const {
    const double each = static_cast<double>(elapsed().count()) * one_in;
    return Value::Ticks(Int128{std::llround(each)} * found, found);
  }
  // Likewise, their number.
  static Value Counted(std::uint64_t found, double one_in = 1) {
    const double estimate = static_cast<double>(found) * one_in;
    return {std::llround(estimate), found, estimate * (one_in - 1)};
  }
};

}  // namespace pilotlight
