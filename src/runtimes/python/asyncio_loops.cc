#include "runtimes/python/asyncio_loops.h"

#include <bit>
#include <ranges>

#include "runtimes/python/thread_states.h"

namespace pilotlight::python {
namespace {

constexpr std::size_t kMaxSearchedThreads = 16;
constexpr Duration kSearchGap = 2s;

}  // namespace

bool AsyncioLoops::PollLoops(Poll& poll) {
  const Instant now = Monotonic::now();
  if (now >= next_search_) {
    FindLoops();
    if (turn_code_ != 0) next_search_ = now + (loops_.empty() ? kSearchGap / 2 : kSearchGap);
  }
  for (auto& [thread, loop] : loops_) {
    const std::optional<LiveFrame> turn = TurnOf(thread);
    loop.watch.Observe(turn ? StartOf(*turn) : Instant{}, now, loop.tid, poll);
  }
  return !loops_.empty();
}

void AsyncioLoops::FindLoops() {
  const Object module = objects_.Module("asyncio.base_events");
  if (turn_code_ == 0) {
    const Object methods = objects_.TypeAt(objects_.Attribute(module, "BaseEventLoop")).dict;
    const Object function = objects_.Lookup(methods, "_run_once");
    if (function == 0) return;
    turn_code_ = objects_.Word(function + (objects_.layout().minor == 9 ? 16 : 48));
  }
  const std::vector<ThreadState> threads = ThreadStates(objects_);
  std::map<std::uint64_t, Loop> loops;
  // The oldest first: a loop's thread is started before its workers.
  for (const ThreadState& thread :
       threads | std::views::reverse | std::views::take(kMaxSearchedThreads)) {
    if (auto known = loops_.extract(thread.address)) {
      loops.insert(std::move(known));
    } else if (TurnOf(thread.address)) {
      loops[thread.address].tid = &thread == &threads.back() ? pid_ : 0;
    }
  }
  loops_ = std::move(loops);
}

std::optional<LiveFrame> AsyncioLoops::TurnOf(std::uint64_t thread) {
  const std::vector<LiveFrame> frames = frames_.OfThread(thread);
  const auto turn = std::ranges::find(frames, turn_code_, &LiveFrame::code);
  return turn == frames.end() ? std::nullopt : std::optional(*turn);
}

// Once it has its events, `_run_once` sets `end_time` to the time, and then `ntodo` to a count.
Instant AsyncioLoops::StartOf(const LiveFrame& turn) {
  constexpr double kMaxSeconds = 1e9;
  const std::uint64_t locals = turn.address + objects_.layout().frame_locals;
  const auto local = [&](std::uint64_t index) {
    return objects_.Word(locals + 8 * index) & ~std::uint64_t{kPythonFlags};
  };
  for (const std::uint64_t index : {6, 7}) {
    const Object time = local(index);
    if (objects_.TypeOf(time).name != "float" || !objects_.SmallNumber(local(index + 1))) continue;
    const auto seconds = std::bit_cast<double>(objects_.Word(time + 16));
    if (seconds > 0 && seconds < kMaxSeconds) return InstantFromNanos(seconds * 1e9);
  }
  return {};
}

}  // namespace pilotlight::python
