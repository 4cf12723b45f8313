#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "base/monotonic.h"
#include "base/time.h"
#include "kubernetes/pod.h"

namespace pilotlight::kubernetes {

// The node's pods, and for a while those that have gone, whose last samples come later. Safe to
// call from several threads.
class PodIndex {
 public:
  struct Match {
    Pod pod;  // Without its containers.
    std::optional<Container> container;
  };

  struct Reservation {
    std::string uid;
    Requests requests;
    TimeRange held;
  };

  void Put(Pod pod, bool is_deleted = false);
  // These are all that there are.
  void Replace(std::vector<Pod> pods);

  // `uid` is as the cgroup's path has it, or empty.
  std::optional<Match> Find(std::string_view container_id, std::string_view uid) const;
  // A pod holds its requests from when it is first heard of until it finishes or is deleted.
  std::vector<Reservation> RequestsDuring(TimeRange range) const;

 private:
  struct Entry {
    Pod pod;
    std::vector<Container> containers;  // The oldest first.
    std::optional<Instant> deleted;
    TimeRange held{.from = Now()};
  };

  void Add(Pod pod, bool is_deleted);
  void Sweep();

  mutable std::mutex mutex_;
  std::map<std::string, Entry, std::less<>> pods_;
};

}  // namespace pilotlight::kubernetes
