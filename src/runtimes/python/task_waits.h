#pragma once

#include <string>
#include <unordered_map>

#include "runtimes/poll.h"
#include "runtimes/python/lock_names.h"
#include "runtimes/python/task_list.h"

namespace pilotlight::python {

struct TaskWait {
  std::string_view kind;  // The label `wait`.
  std::string peer;
  std::string lock_name;
  Object lock = 0;
  bool is_in_with = false;  // So its holder is likely in one too.
};

// Says what suspended tasks wait for, by the coroutines at the end of their chains.
class TaskWaits {
 public:
  TaskWaits(Objects& objects, TaskList& tasks, LockNames& locks)
      : objects_(objects), tasks_(tasks), locks_(locks) {}

  void BeginPoll(Instant now);
  TaskWait Describe(Object task, Object future, const AwaitChain& chain, Poll& poll);

  // The task that `asyncio.wait_for`, up to 3.11, awaits for its caller.
  Object TaskBehindTimeout(const AwaitChain& chain);
  // Whether a task's only purpose is to be awaited by another, given its first callback.
  bool IsAwaitedByTask(Object callback);

 private:
  // One task that was seen at some place in the code, to learn whether waits there last.
  struct Witness {
    Object task = 0;
    Object future = 0;
    Instant since;
    Instant checked;
    Instant lasted;  // When a wait there was last seen to be long.
  };

  std::optional<std::string> PeerOf(Object future, const AwaitChain& chain, Poll& poll);
  bool HasLasted(Object task, Object future, const AwaitChain& chain);
  std::string FunctionName(Object function);

  Objects& objects_;
  TaskList& tasks_;
  LockNames& locks_;
  Instant now_;
  std::unordered_map<std::uint64_t, Witness> witnesses_;
  std::unordered_map<int, std::string> peers_;  // During one poll.
};

}  // namespace pilotlight::python
