#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runtimes/python/task_waits.h"

namespace pilotlight::python {

// Reports asyncio's tasks: how many there are, what they wait for, and who holds their locks.
class TaskPoller {
 public:
  TaskPoller(Objects& objects, LiveFrames& frames, LockNames& locks)
      : objects_(objects), frames_(frames), tasks_(objects), waits_(objects, tasks_, locks) {}

  // As for Runtime::PollTasks.
  bool PollTasks(Poll& poll);

 private:
  using Stack = std::shared_ptr<const PolledStack>;
  struct Contended {
    std::string name;
    Value waited;
    bool is_in_with = false;
  };

  void AddTask(const TaskList::Drawn& drawn, Poll& poll);
  // Goes on into the tasks that it awaits. Returns the last of them, and what that awaits.
  std::pair<Object, Object> Extend(Object task, Object future, AwaitChain& chain);
  void BlameHolders(Poll& poll);
  Stack HolderOf(Object lock, bool search_all, Poll& poll);
  Stack StackOf(const AwaitChain& chain);

  Objects& objects_;
  LiveFrames& frames_;
  TaskList tasks_;
  TaskWaits waits_;
  Instant last_task_;  // When one was last seen.
  Instant first_poll_;
  // Kept from poll to poll, since samples with the same pointer are merged.
  std::map<std::pair<std::vector<FrameCache::Frame>, Cut>, Stack> stacks_;

  // During one poll.
  Instant now_;
  std::vector<AwaitChain> chains_;
  bool saw_all_ = true;
  std::map<Stack, Value> counts_;
  std::map<std::tuple<Stack, std::string_view, std::string, std::string>, Value> waited_;
  std::map<Object, Contended> locks_;
};

}  // namespace pilotlight::python
