#pragma once

#include <map>
#include <memory>
#include <random>

#include "capture/options.h"
#include "capture/polling/libuv_loops.h"
#include "capture/polling/poll_budget.h"
#include "capture/polling/process_poll.h"
#include "capture/polling/reply_poller.h"

namespace pilotlight {

// Polls the runtimes of the target's processes (runtimes/poll.h), within a tenth of the overhead
// budget. It does nothing unless the capture collects a type that polls can give.
class RuntimePoller {
 public:
  RuntimePoller(const CaptureOptions& options, ProcessTable& processes, CodeFiles& files,
                StackMerger& merger, PollOutput output, Instant start);

  // Events tell which processes began during the capture. Call it after the process table's Apply.
  void Apply(const ProcessEvent& event);
  // For a process that has just been sampled, and may have been found to have a runtime.
  void Notice(const std::shared_ptr<Process>& process);
  // For a thread that has been seen waiting in epoll.
  void NoticeEventLoop(const std::shared_ptr<Process>& process, int tid);

  // Takes the polls that are due, and returns when the next is.
  Instant Maintain(Instant now);
  // Polls tasks at this share of the usual rate.
  void SetPace(double pace);
  // At the end of a batch.
  void Flush(Instant now);

 private:
  struct Schedule {
    Instant last;
    PollCost cost;
  };
  struct Polled {
    Schedule tasks;
    Schedule memory;
    Instant found;
    bool saw_start = false;
    bool has_tasks = true;  // If not, it is asked again only once a batch.
    SampleMerger merger;
    LibuvLoops loops;
    std::optional<ReplyPoller> replies;  // If it has an event loop.
  };

  Polled& Follow(const std::shared_ptr<Process>& process);
  void Search(Instant now);
  void PollTasks(const std::shared_ptr<Process>& process, Polled& polled);
  void PollMemory(const std::shared_ptr<Process>& process, Polled& polled);
  template <class Call>
  void Run(const std::shared_ptr<Process>& process, const Polled& polled, Schedule& schedule,
           SampleMerger* merger, Call call);
  void AddMerged(const std::shared_ptr<Process>& process, Polled& polled);
  void ShareOutTime();

  ProcessTable& processes_;
  CodeFiles& files_;
  StackMerger& merger_;
  PollOutput output_;
  bool wants_tasks_;
  bool wants_memory_;
  Duration usual_task_gap_;  // On average, as is the next.
  Duration task_gap_;
  Duration batch_length_;
  double available_;  // Of one CPU, as is the next.
  double fair_share_;

  std::map<std::shared_ptr<Process>, Polled> polled_;
  std::map<std::shared_ptr<Process>, Instant> started_;  // During the capture.
  Instant next_round_ = Instant::max();
  Instant next_search_;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace pilotlight
