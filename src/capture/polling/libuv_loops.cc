#include "capture/polling/libuv_loops.h"

#include <sys/epoll.h>
#include <sys/syscall.h>

#include <array>
#include <set>

#include "base/proc_fs.h"
#include "base/text.h"

namespace pilotlight {
namespace {

constexpr std::size_t kMaxThreads = 16;
constexpr int kMaxTries = 2000;  // A busy loop is seldom caught waiting.
constexpr int kTriesPerSearch = 700;
constexpr std::uint64_t kEventsPerCall = 1024;

// In a uv_loop_t, whose layout is part of libuv's interface. The time follows locks of libc's.
constexpr std::size_t kDescriptorWord = 8;
constexpr std::size_t kFirstTimeWord = 66;
using LoopWords = std::array<std::uint64_t, 72>;

struct EpollCall {
  int descriptor = -1;  // Negative if the thread is running, or in another call.
  std::uint64_t events = 0;
  std::uint64_t max_events = 0;
  std::uint64_t stack = 0;
};

// Nothing if the thread has ended.
std::optional<EpollCall> EpollCallOf(int tid) {
  const std::string text = ReadProcFile(tid, "syscall");
  if (text.empty()) return std::nullopt;
  // The number, six arguments, the stack pointer and the address.
  const std::vector<std::string_view> fields = SplitText(Trim(text), ' ');
  if (fields.size() != 9) return EpollCall{};
  const long number = ParseNumber<long>(fields[0]).value_or(-1);
  bool is_epoll = number == SYS_epoll_pwait || number == SYS_epoll_pwait2;
#ifdef SYS_epoll_wait
  is_epoll |= number == SYS_epoll_wait;
#endif
  const auto field = [&](std::size_t index) {
    return ParseNumber<std::uint64_t>(fields[index].substr(2), 16).value_or(0);
  };
  return is_epoll ? EpollCall{static_cast<int>(field(1)), field(2), field(3), field(7)}
                  : EpollCall{};
}

Instant FromMillis(std::uint64_t millis) { return InstantFromNanos(millis * 1'000'000); }

}  // namespace

bool LibuvLoops::AddThread(int tid) {
  return loops_.size() < kMaxThreads && loops_.try_emplace(tid).second;
}

bool LibuvLoops::PollLoops(const ProcessMemory& memory, Poll& poll) {
  bool any = false;
  for (auto entry = loops_.begin(); entry != loops_.end();) {
    auto& [tid, loop] = *entry;
    if (loop.address == 0 && loop.tries < kMaxTries) Find(tid, memory, loop);
    any |= loop.address != 0 || loop.tries < kMaxTries;
    const bool is_gone = loop.address != 0 && !Watch(tid, memory, loop, poll);
    entry = is_gone ? loops_.erase(entry) : std::next(entry);
  }
  return any;
}

// No symbol leads to a loop, but its address is on the stack of the thread that waits in it, near
// the array for the events.
void LibuvLoops::Find(int tid, const ProcessMemory& memory, Loop& loop) {
  using StackWords = std::array<std::uint64_t, 256>;
  const std::optional<EpollCall> call = EpollCallOf(tid);
  ++loop.tries;
  if (call && call->descriptor < 0) return;
  if (!call || call->max_events != kEventsPerCall || call->events - call->stack > 1 << 16) {
    loop.tries = kMaxTries;
    return;
  }
  loop.tries += kTriesPerSearch;
  const std::uint64_t now = Monotonic::now().time_since_epoch() / 1ms;
  std::set<std::uint64_t> candidates;
  for (const std::uint64_t start :
       {call->stack, call->events + kEventsPerCall * sizeof(epoll_event)}) {
    StackWords words{};
    memory.ReadSome(start & ~7UL, {reinterpret_cast<char*>(&words), sizeof words});
    candidates.insert(words.begin(), words.end());
  }
  for (const std::uint64_t address : candidates) {
    const auto words = address > 1 << 16 ? memory.Read<LoopWords>(address) : std::nullopt;
    if (!words || static_cast<int>((*words)[kDescriptorWord]) != call->descriptor) continue;
    for (std::size_t word = kFirstTimeWord; word < words->size(); ++word) {
      const std::uint64_t time = (*words)[word];
      if (time > now + 1000 || time < now - std::min<std::uint64_t>(now / 2, 600'000)) continue;
      loop = {address, 8 * word, call->descriptor};
      return;
    }
  }
}

// False if the loop or its thread is gone.
bool LibuvLoops::Watch(int tid, const ProcessMemory& memory, Loop& loop, Poll& poll) {
  const Instant now = Monotonic::now();
  const auto words = memory.Read<LoopWords>(loop.address);
  if (!words || static_cast<int>((*words)[kDescriptorWord]) != loop.descriptor) return false;
  const std::uint64_t time = words->at(loop.time_offset / 8);
  // The time also stands still while it waits, and moves on as soon as it has woken.
  if (time != loop.asleep_at && now - FromMillis(time) > 50ms) {
    const std::optional<EpollCall> call = EpollCallOf(tid);
    if (!call) return false;
    if (call->descriptor == loop.descriptor) loop.asleep_at = time;
  }
  loop.watch.Observe(time == loop.asleep_at ? Instant{} : FromMillis(time), now, tid, poll);
  return true;
}

}  // namespace pilotlight
