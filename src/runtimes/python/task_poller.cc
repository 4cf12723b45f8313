#include "runtimes/python/task_poller.h"

#include <algorithm>
#include <ranges>

#include "profile/memory_types.h"

namespace pilotlight::python {
namespace {

constexpr std::size_t kTasksPerPoll = 64;
constexpr std::size_t kTasksPerHolderSearch = 512;
constexpr std::size_t kMaxHolderSearches = 2;
constexpr std::size_t kMaxStacks = 512;
constexpr int kMaxNestedTasks = 8;
// A program is given this long to start its loop, and its loop to have the next task.
constexpr Duration kStartUp = 5s;
constexpr Duration kLongestLull = 1min;

std::shared_ptr<const PolledStack> UnknownHolder() {
  static const auto stack = std::make_shared<const PolledStack>(
      PolledStack{.managed = {std::make_shared<ManagedFrame>(
                      kLibrary, std::vector<LineText>{{"[unknown holder]"}})}});
  return stack;
}

}  // namespace

bool TaskPoller::PollTasks(Poll& poll) {
  now_ = Monotonic::now();
  if (first_poll_ == Instant{}) first_poll_ = now_;
  const bool is_starting = poll.saw_start() && now_ - first_poll_ < kStartUp;
  frames_.Expire(now_);
  if (!tasks_.IsImported()) {
    if (!is_starting && !objects_.HasModules()) {
      poll.CountFailure(memory_types::kTasks,
                        "this build lays out its interpreter in an unknown way");
    }
    return is_starting;
  }
  const auto drawn = tasks_.Draw(kTasksPerPoll, now_);
  if (!drawn) {
    poll.CountFailure(memory_types::kTasks, "this build of asyncio keeps them in an unknown way");
    return is_starting;
  }

  waits_.BeginPoll(now_);
  saw_all_ = true;
  for (const TaskList::Drawn& task : *drawn) {
    if (!poll.IsOverdue()) AddTask(task, poll);
  }
  if (!counts_.empty()) last_task_ = now_;
  const bool has_tasks = last_task_ != Instant{} && now_ - last_task_ < kLongestLull;
  if (has_tasks && counts_.empty()) poll.Add({memory_types::kTasks, Value::Exact(0)});
  for (const auto& [stack, count] : counts_) poll.Add({memory_types::kTasks, count, stack});
  for (const auto& [key, value] : waited_) {
    const auto& [stack, kind, peer, lock] = key;
    PolledSample blocked{"offcpu", value, stack, {{"wait", std::string(kind)}, {"waiter", "task"}}};
    if (!peer.empty()) blocked.labels.emplace_back("peer", peer);
    poll.Add(std::move(blocked));
    if (!lock.empty()) poll.Add({"lock", value, stack, {{"lock", lock}, {"waiter", "task"}}});
  }
  if (poll.Wants("lock_blame")) BlameHolders(poll);
  chains_.clear();
  if (stacks_.size() > kMaxStacks) stacks_.clear();
  counts_.clear();
  waited_.clear();
  locks_.clear();
  return has_tasks || is_starting;
}

void TaskPoller::AddTask(const TaskList::Drawn& drawn, Poll& poll) {
  saw_all_ &= drawn.one_in == 1;
  const std::optional<TaskList::Task> task = tasks_.Read(drawn.task);
  if (!task) return;
  AwaitChain chain = frames_.OfCoroutine(task->coroutine);
  if (chain.has_finished || (chain.frames.empty() && task->future == 0)) return;
  counts_[StackOf(chain)] += Poll::Counted(1, drawn.one_in);
  // Its wait is counted once, below the frames of the task that awaits it.
  if (task->callback != 0 && waits_.IsAwaitedByTask(task->callback)) return;

  const auto [last, future] = Extend(drawn.task, task->future, chain);
  const auto again = tasks_.Read(drawn.task);
  if (future != 0 && chain.is_suspended && again && again->future == task->future) {
    const TaskWait wait = waits_.Describe(last, future, chain, poll);
    const Value value = poll.Waited(1, drawn.one_in);
    waited_[{StackOf(chain), wait.kind, wait.peer, wait.lock_name}] += value;
    if (wait.lock != 0) {
      Contended& contended = locks_[wait.lock];
      contended.name = wait.lock_name;
      contended.waited += value;
      contended.is_in_with |= wait.is_in_with;
    }
  }
  chains_.push_back(std::move(chain));
}

std::pair<Object, Object> TaskPoller::Extend(Object task, Object future, AwaitChain& chain) {
  for (int count = 0; count < kMaxNestedTasks && future != 0; ++count) {
    const Object timed = waits_.TaskBehindTimeout(chain);
    std::optional<TaskList::Task> inner = timed != 0 ? tasks_.Read(timed) : std::nullopt;
    const Object awaited = inner ? timed : future;
    if (!inner) inner = tasks_.Read(future);
    if (!inner) break;
    AwaitChain rest = frames_.OfCoroutine(inner->coroutine);
    rest.frames.insert(rest.frames.begin(), chain.frames.begin(), chain.frames.end());
    chain = std::move(rest);
    task = awaited;
    future = inner->future;
  }
  return {task, future};
}

void TaskPoller::BlameHolders(Poll& poll) {
  std::size_t searches = 0;
  for (const auto& [lock, contended] : locks_) {
    const bool search_all = !saw_all_ && contended.is_in_with && ++searches <= kMaxHolderSearches;
    poll.Add({"lock_blame",
              contended.waited,
              HolderOf(lock, search_all, poll),
              {{"lock", contended.name}, {"waiter", "task"}}});
  }
}

// asyncio's lock records no owner, but the owner's frame records the lock.
TaskPoller::Stack TaskPoller::HolderOf(Object lock, bool search_all, Poll& poll) {
  const auto holds = [&](const AwaitChain& chain) {
    return std::ranges::any_of(chain.frames, [&](const LiveFrame& frame) {
      // Its own methods have it on their stacks too.
      return !frame.file().ends_with("/asyncio/locks.py") && frames_.IsInsideWith(frame, lock);
    });
  };
  for (const AwaitChain& chain : chains_) {
    if (holds(chain)) return StackOf(chain);
  }
  const auto others = search_all ? tasks_.Draw(kTasksPerHolderSearch, now_) : std::nullopt;
  for (const TaskList::Drawn& other : others.value_or(std::vector<TaskList::Drawn>())) {
    const auto task = poll.IsOverdue() ? std::nullopt : tasks_.Read(other.task);
    if (!task) continue;
    AwaitChain chain = frames_.OfCoroutine(task->coroutine);
    if (!holds(chain)) continue;
    Extend(other.task, task->future, chain);
    return StackOf(chain);
  }
  return UnknownHolder();
}

TaskPoller::Stack TaskPoller::StackOf(const AwaitChain& chain) {
  std::vector<FrameCache::Frame> names;
  names.reserve(chain.frames.size());
  for (const LiveFrame& frame : std::views::reverse(chain.frames)) names.push_back(frame.name);
  Stack& stack = stacks_[{names, chain.cut}];
  if (!stack)
    stack = std::make_shared<PolledStack>(PolledStack{.managed = names, .cut = chain.cut});
  return stack;
}

}  // namespace pilotlight::python
