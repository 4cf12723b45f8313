#pragma once

#include <condition_variable>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "base/result.h"

namespace pilotlight::store {

// Lets concurrent writes share one commit: whoever finds none under way commits for all who wait.
template <class Request>
class GroupCommit {
 public:
  // Gives the result of the one call of `commit(std::span<Request* const>)` that had `request`.
  template <class Commit>
  Result<> Submit(Request& request, Commit commit) {
    Ticket ticket{&request};
    std::unique_lock lock(mutex_);
    waiting_.push_back(&ticket);
    finished_.wait(lock, [&] { return ticket.done || !committing_; });
    if (ticket.done) return ticket.result;

    const std::vector<Ticket*> group = std::exchange(waiting_, {});
    committing_ = true;
    lock.unlock();
    std::vector<Request*> requests;
    requests.reserve(group.size());
    for (const Ticket* member : group) requests.push_back(member->request);
    const Result<> result = commit(requests);
    lock.lock();
    committing_ = false;
    for (Ticket* member : group) *member = {member->request, result, true};
    finished_.notify_all();
    return ticket.result;
  }

 private:
  struct Ticket {
    Request* request;
    Result<> result;
    bool done = false;
  };

  std::mutex mutex_;
  std::condition_variable finished_;
  std::vector<Ticket*> waiting_;
  bool committing_ = false;
};

}  // namespace pilotlight::store
