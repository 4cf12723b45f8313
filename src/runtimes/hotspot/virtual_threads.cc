#include "runtimes/hotspot/virtual_threads.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "profile/memory_types.h"
#include "runtimes/hotspot/stack_chunks.h"
#include "runtimes/wait_words.h"

namespace pilotlight::hotspot {
namespace {

constexpr Field kState{Classes::kVirtualThread, "state"};
constexpr Field kContinuation{Classes::kVirtualThread, "cont"};

// Of a thread that waits and has no carrier: parked, blocked on a monitor, or in Object.wait, each
// with a timeout or without. The last three are new in 24.
constexpr std::array kWaitingStates{4, 7, 13, 16, 18};
constexpr int kBlockedOnMonitor = 13;
constexpr int kSuspended = 1 << 8;

constexpr std::size_t kMaxPlaces = 256;
constexpr std::size_t kDrawnFromAll = 24;
constexpr std::size_t kDrawnFromPollers = 12;

int StateOf(const Object& thread) { return thread.Number<int>(kState) & ~kSuspended; }

template <class Test>
bool CallsAny(const PolledStack& stack, Test test) {
  return std::ranges::any_of(stack.managed, [&](const auto& frame) {
    return std::ranges::any_of(frame->lines, test, &LineText::function);
  });
}

bool Calls(const PolledStack& stack, std::string_view function) {
  return CallsAny(stack, [&](std::string_view name) { return name == function; });
}

bool IsInRequest(const PolledStack& stack) {
  return CallsAny(stack, [](std::string_view name) {
    return name.ends_with("HttpServlet.service") || name.ends_with(".doFilter");
  });
}

// A queue may hold the next job, or something that this job needs.
bool RestsOnQueue(const PolledStack& stack) {
  const auto takes = [](std::string_view name) {
    return name.ends_with("Queue.take") || name.ends_with("Queue.poll");
  };
  const auto needs = [](std::string_view name) {
    return !name.starts_with("java.") && (NamesBorrowing(name) || NamesServing(name));
  };
  return CallsAny(stack, takes) && !CallsAny(stack, needs) && !IsInRequest(stack);
}

std::string_view WaitOf(const PolledStack& stack) {
  for (const std::string_view function :
       {"sun.nio.ch.NioSocketImpl.accept", "sun.nio.ch.ServerSocketChannelImpl.accept",
        "java.util.concurrent.ThreadPoolExecutor.getTask"}) {
    if (Calls(stack, function)) return "idle";
  }
  if (Calls(stack, "sun.nio.ch.Poller.poll")) return "network";
  if (Calls(stack, "java.lang.VirtualThread.sleepNanos")) return "sleep";
  return RestsOnQueue(stack) ? "idle" : "other";
}

bool ReadsOutsideRequest(const PolledStack& stack) {
  const auto reads = [](std::string_view name) {
    return name.starts_with("sun.nio.ch.") && HasAnyWord(name, {"read"});
  };
  return CallsAny(stack, reads) && !IsInRequest(stack);
}

std::shared_ptr<const PolledStack> Placeholder(std::string name) {
  auto frame = std::make_shared<ManagedFrame>("", std::vector<LineText>{{std::move(name)}});
  return std::make_shared<PolledStack>(PolledStack{.managed = {std::move(frame)}});
}

}  // namespace

bool VirtualThreads::Report(Poll& poll) {
  if (!list_.IsInUse()) return false;
  objects_.classes().ForgetIfUnloaded();
  auto drawn = list_.All(kDrawnFromAll);
  if (!drawn) return true;
  std::ranges::move(list_.InPollers(kDrawnFromPollers), std::back_inserter(*drawn));
  namer_.Begin(Monotonic::now(), /*thread_is_still=*/true);
  for (const VirtualThreadList::Drawn& one : *drawn) {
    if (poll.IsOverdue()) break;
    Look(one, poll);
  }
  namer_.End();
  if (counts_.empty()) counts_[nullptr] = Value::Exact(0);
  for (const auto& [stack, count] : counts_) poll.Add({memory_types::kTasks, count, stack});
  counts_.clear();
  if (places_.size() > kMaxPlaces) places_.clear();
  return true;
}

void VirtualThreads::Look(const VirtualThreadList::Drawn& drawn, Poll& poll) {
  const Object thread = objects_.At(drawn.thread);
  const Place* place = PlaceOf(thread);
  // Those in a poller are also among all, and count only where their descriptor is known.
  if (place == nullptr || place->is_in_poller != (drawn.fd >= 0)) return;
  counts_[place->stack] += Poll::Counted(1, drawn.one_in);
  const Value waited = poll.Waited(1, drawn.one_in);
  const std::string peer =
      place->wait == "network" && poll.Wants("offcpu") ? poll.PeerOf(drawn.fd) : "";
  const bool rests = place->awaits_request && peer == "client";
  PolledSample sample{"offcpu", waited, place->stack, {{"waiter", "task"}}};
  sample.labels.emplace_back("wait", rests ? "idle" : place->wait);
  if (!rests && !peer.empty()) sample.labels.emplace_back("peer", peer);
  poll.Add(std::move(sample));
  if (place->lock.empty()) return;
  poll.Add({"lock", waited, place->stack, {{"waiter", "task"}, {"lock", place->lock}}});
  if (poll.Wants("lock_blame")) Blame(thread, place->lock, waited, poll);
}

const VirtualThreads::Place* VirtualThreads::PlaceOf(const Object& thread) {
  const int state = StateOf(thread);
  if (std::ranges::count(kWaitingStates, state) == 0) return nullptr;
  const FrozenStack frozen = ReadFrozenStack(objects_, objects_.Get(thread, kContinuation));
  if (StateOf(objects_.At(thread.address())) != state) return nullptr;
  const std::optional<Steps> steps = namer_.Validated([&](CodeCache& code) {
    Steps walked;
    WalkFrozenStack(frozen, code, kMaxUserFrames, walked);
    return walked;
  });
  if (!steps) return nullptr;
  PolledStack stack{.cut = *steps->cut};
  bool unread = false;
  for (const PhysicalFrame& frame : steps->frames) {
    if (auto named = namer_.Name(frame, unread)) stack.managed.push_back(std::move(named));
  }
  // It may have run and parked again between the two looks at its state.
  if (stack.cut == Cut::kWhole && !Calls(stack, "jdk.internal.vm.Continuation.enter")) {
    stack.cut = Cut::kUnknownRuntime;
  }
  const auto [entry, added] =
      places_.try_emplace({stack.managed, stack.cut, state == kBlockedOnMonitor});
  Place& place = entry->second;
  if (added) {
    place.lock = locks_.NameForTask(stack.managed, state == kBlockedOnMonitor);
    place.wait = place.lock.empty() ? WaitOf(stack) : "lock";
    place.is_in_poller = Calls(stack, "sun.nio.ch.Poller.poll");
    place.awaits_request = place.is_in_poller && ReadsOutsideRequest(stack);
    place.stack = std::make_shared<PolledStack>(std::move(stack));
  }
  return &place;
}

void VirtualThreads::Blame(const Object& waiter, const std::string& lock, const Value& waited,
                           Poll& poll) {
  static const std::shared_ptr<const PolledStack> unknown = Placeholder("[unknown holder]");
  const auto owner =
      StateOf(waiter) == kBlockedOnMonitor ? std::nullopt : owners_.ForParked(waiter);
  const Place* place = owner ? PlaceOf(objects_.At(owner->unmounted)) : nullptr;
  poll.Add({"lock_blame",
            waited,
            place != nullptr ? place->stack : unknown,
            {{"waiter", "task"}, {"lock", lock}}});
}

}  // namespace pilotlight::hotspot
